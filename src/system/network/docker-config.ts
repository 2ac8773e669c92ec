// Docker's config.json, in which helm, cosign and image pull Secrets keep the logins of registries.
import { z } from 'zod';

export interface RegistryLogin {
  readonly username?: string;
  readonly password?: string;
}

export const isDockerHub = (host: string): boolean => /^((index|registry-1)\.)?docker\.io$/.test(host);

/** Returns a login as HTTP's basic authentication encodes it. */
export const encodeLogin = ({ username = '', password = '' }: RegistryLogin): string =>
  Buffer.from(`${username}:${password}`).toString('base64');

/** Returns a configuration with one login. Docker Hub's is looked up under the key that `docker login` uses. */
export function dockerConfigFor(host: string, login: RegistryLogin): string {
  const keys = isDockerHub(host) ? [host, 'https://index.docker.io/v1/'] : [host];
  return JSON.stringify({ auths: Object.fromEntries(keys.map((key) => [key, { auth: encodeLogin(login) }])) });
}

const dockerConfig = z.object({
  auths: z.record(z.string(), z.object({ username: z.string(), password: z.string(), auth: z.string() }).partial()),
});

/** Returns the login for a host. A text that is no configuration has none, and is never quoted in an error. */
export function loginInDockerConfig(text: string, host: string): RegistryLogin | undefined {
  const isForHost = (key: string): boolean => {
    const [named = ''] = key.replace(/^https?:\/\//, '').split('/');
    return named === host || (isDockerHub(named) && isDockerHub(host));
  };
  try {
    const [, entry = {}] =
      Object.entries(dockerConfig.parse(JSON.parse(text)).auths).find(([key]) => isForHost(key)) ?? [];
    const [, username = entry.username, password = entry.password] =
      /^([^:]*):(.*)$/s.exec(Buffer.from(entry.auth ?? '', 'base64').toString()) ?? [];
    return password ? { username, password } : undefined;
  } catch {
    return undefined;
  }
}
