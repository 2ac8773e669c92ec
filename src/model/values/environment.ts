/** Production is matched first, and is also the default, since the last stage is the safest place for a wrong guess. */
const environments = [
  ['Ope', /^(prod|production|prd|ope|live)$/],
  ['Int', /^(int|integration|stage|staging|stg|test|qa|uat|preprod|nonprod)$/],
  ['Dev', /^(dev|development|sandbox|kind|k3d|minikube|desktop|local)$/],
] as const;

/** Guesses from a name, such as that of a context or a folder, whether it is for development, tests or production. */
export function guessEnvironment(name: string): 'Dev' | 'Int' | 'Ope' {
  const words = name
    .toLowerCase()
    .replaceAll(/(pre|non)[^a-z]prod/g, '$1prod')
    .split(/[^a-z0-9]+/);
  const stems = words.map((word) => word.replace(/\d+$/, ''));
  return environments.find(([, pattern]) => stems.some((stem) => pattern.test(stem)))?.[0] ?? 'Ope';
}
