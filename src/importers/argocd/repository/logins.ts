import type { Secret } from '../../../model/resources/secret.ts';
import type { FieldLocation } from '../../report.ts';
import { repositoryKey } from '../../repository-url.ts';
import { readSecret, secretTypeOf, sluiceNameOf } from '../clusters/secrets.ts';
import type { Field } from '../field.ts';

interface Login {
  readonly url: string;
  /** A `repo-creds` Secret is for every repository whose URL starts with its own. */
  readonly isPrefix: boolean;
  readonly name: string;
  readonly data: Readonly<Record<string, string>>;
}

const otherWaysToConnect = ['sshPrivateKey', 'githubAppPrivateKey', 'bearerToken', 'tlsClientCertKey', 'proxy'];

/** The logins in Argo CD's repository Secrets. */
export class RepositoryLogins {
  readonly #logins: readonly Login[];

  constructor(locations: readonly FieldLocation[]) {
    const logins = locations.flatMap((location) => {
      const secret = readSecret(location);
      if (!secret?.data.url) return [];
      const isPrefix = secretTypeOf(location.document) === 'repo-creds';
      return {
        url: repositoryKey(secret.data.url),
        isPrefix,
        name: sluiceNameOf(secret.metadata.name),
        data: secret.data,
      };
    });
    this.#logins = logins.sort((a, b) => Number(a.isPrefix) - Number(b.isPrefix) || b.url.length - a.url.length);
  }

  /** Returns the Secret with the user name and password of a repository, if it has any. */
  secretFor(repoURL: string, field: Field): Secret | undefined {
    const key = repositoryKey(repoURL);
    const matching = this.#logins.filter(({ url, isPrefix }) => url === key || (isPrefix && key.startsWith(url)));
    if (matching.some(({ data }) => data.insecure === 'true' || otherWaysToConnect.some((each) => data[each])))
      field.warn(
        'CredentialsNotImported',
        "Of the repository's Secret, only a user name and password are converted. Set up its other settings yourself.",
      );
    const login = matching.find(({ data }) => data.password);
    return (
      login && { name: login.name, data: { username: login.data.username ?? '', password: login.data.password ?? '' } }
    );
  }
}
