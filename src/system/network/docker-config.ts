/** Returns a Docker configuration with one login. Docker Hub's is looked up under the key that `docker login` uses. */
export function dockerConfigFor(host: string, { username = '', password = '' }): string {
  const keys = /^((index|registry-1)\.)?docker\.io$/.test(host) ? [host, 'https://index.docker.io/v1/'] : [host];
  const auth = Buffer.from(`${username}:${password}`).toString('base64');
  return JSON.stringify({ auths: Object.fromEntries(keys.map((key) => [key, { auth }])) });
}
