/** Returns the same text for the HTTPS and SSH addresses of one Git repository. It has no login, and so may be shown. */
export const repositoryKey = (url: string): string =>
  url
    .trim()
    .toLowerCase()
    .replace(/^([a-z+]+:\/\/)?([^/]*@)?/, '')
    .replace(/^([^/:]+):(\d+\/|\/)?/, '$1/')
    .replace(/(\.git)?\/*$/, '');
