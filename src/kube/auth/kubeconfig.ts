import { readFile } from 'node:fs/promises';
import { delimiter, dirname, resolve } from 'node:path';
import type { Duplex } from 'node:stream';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { InvalidInput, messageOf } from '../../model/reporting/errors.ts';
import { formatPath, suggest } from '../../model/reporting/wording.ts';
import { isSopsFile, sopsAdvice } from '../../model/secrets/sops.ts';
import { decodeText } from '../../system/files/decode-text.ts';
import { parseYaml } from '../../yaml/index.ts';

const text = z.string().nullish();

const clusterEntry = z.looseObject({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': text,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).nullish(),
});
export type ClusterEntry = z.infer<typeof clusterEntry>;

const execEntry = z.looseObject({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: text,
  provideClusterInfo: z.boolean().nullish(),
});
export type ExecEntry = z.infer<typeof execEntry>;

const userEntry = z.looseObject({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': text,
  'client-key': text,
  'client-key-data': text,
  as: text,
  'as-groups': z.array(z.string()).nullish(),
  'as-uid': text,
  'as-user-extra': z.record(z.string(), z.array(z.string())).nullish(),
  exec: execEntry.nullish(),
  'auth-provider': z.looseObject({ name: z.string(), config: z.record(z.string(), z.unknown()).nullish() }).nullish(),
});
export type UserEntry = z.infer<typeof userEntry>;

const kubeconfigFile = z.looseObject({
  'current-context': text,
  clusters: z.array(z.object({ name: z.string(), cluster: clusterEntry })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userEntry.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context: z.looseObject({ cluster: text, user: text }) })).nullish(),
});
type KubeconfigFile = z.infer<typeof kubeconfigFile>;

/** A source of short-lived tokens from a cloud. */
export interface TokenSource {
  /** The identity to which the tokens belong. The connection is opened anew when this changes. */
  readonly identity: string;
  get(): Promise<string>;
  /** Forgets a token that the server has refused. */
  reject(token: string): void;
}

/** The way to an API server that Sluice cannot dial. Its far end adds the credential. */
export interface Tunnel {
  /** Messages call the server by this name. */
  readonly name: string;
  /** Opens a connection for plain HTTP/1.1. Destroying the connection ends its request in the cluster. */
  connect(signal: AbortSignal): Promise<Duplex>;
  /** Throws unless `identity` is the kube-system UID of the cluster that the tunnel must lead to. */
  verify(identity: string): Promise<void>;
}

/** The address of one API server, and the credential for it. Its file paths are absolute. */
export interface Access {
  readonly server: string;
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** These tokens take the place of the user's own token. */
  readonly tokens?: TokenSource;
  /** If this is set, `server` is never dialled. */
  readonly tunnel?: Tunnel;
}

const pathFields = ['certificate-authority', 'tokenFile', 'client-certificate', 'client-key'] as const;

/** Kubeconfig files merged as kubectl merges them: the first to define a name wins. */
export class Kubeconfig {
  readonly #files: readonly KubeconfigFile[];
  readonly #source: string;
  readonly #contexts: ReadonlyMap<string, NamedEntry<'contexts'>>;
  readonly #clusters: ReadonlyMap<string, NamedEntry<'clusters'>>;
  readonly #users: ReadonlyMap<string, NamedEntry<'users'>>;

  /** Skips files that do not exist. Throws InvalidInput if none exists. */
  static load(paths: readonly string[]): Promise<Kubeconfig> {
    return Kubeconfig.loader(paths)();
  }

  /** Returns a function that works like `load`, but parses the files only if they have changed since its last call. */
  static loader(paths: readonly string[]): () => Promise<Kubeconfig> {
    let last: { contents: (Buffer | undefined)[]; kubeconfig: Kubeconfig } | undefined;
    return async () => {
      const contents = await Promise.all(paths.map(readIfPresent));
      if (last && isDeepStrictEqual(last.contents, contents)) return last.kubeconfig;
      const files = paths.flatMap((path, index) =>
        contents[index] ? [parseKubeconfigFile(path, contents[index])] : [],
      );
      if (files.length === 0) {
        const hint = 'name one with --kubeconfig or KUBECONFIG';
        throw new InvalidInput(`there is no kubeconfig at ${paths.join(' or ')}; ${hint}`);
      }
      last = { contents, kubeconfig: new Kubeconfig(files, paths.join(delimiter)) };
      return last.kubeconfig;
    };
  }

  /** Parses a kubeconfig from the store. Throws InvalidInput if it would make Sluice read a file or run a program. */
  static selfContained(content: string, source: string): Kubeconfig {
    return Kubeconfig.#contained(parseKubeconfig(content, source), source);
  }

  /** Parses a cloud's kubeconfig and drops its plugin, which would only fetch the token that Sluice gets by itself. */
  static withoutPlugins(content: string, source: string): Kubeconfig {
    const file = parseKubeconfig(content, source);
    const users = file.users?.map(({ name, user }) => ({ name, user: { ...user, exec: null, 'auth-provider': null } }));
    return Kubeconfig.#contained({ ...file, users }, source);
  }

  static #contained(file: KubeconfigFile, source: string): Kubeconfig {
    for (const entry of entriesOf(file)) {
      const field = [...pathFields, 'exec'].find((each) => entry[each]);
      if (!field) continue;
      throw new InvalidInput(
        `${source} uses "${field}", but a stored kubeconfig must not refer to a file or a program; embed the credentials in it`,
      );
    }
    return new Kubeconfig([file], source);
  }

  private constructor(files: readonly KubeconfigFile[], source: string) {
    this.#files = files;
    this.#source = source;
    this.#contexts = byName(files.flatMap(({ contexts }) => contexts ?? []));
    this.#clusters = byName(files.flatMap(({ clusters }) => clusters ?? []));
    this.#users = byName(files.flatMap(({ users }) => users ?? []));
  }

  contexts(): string[] {
    return [...this.#contexts.keys()];
  }

  /** Returns the access of a context. The default is the current context, or else the only one. */
  access(contextName?: string): Access {
    const current = this.#files.find((file) => file['current-context'])?.['current-context'];
    const name = contextName ?? current ?? (this.#contexts.size === 1 ? this.contexts()[0] : undefined);
    if (!name) throw new InvalidInput(`${this.#source} has no current-context`);
    const context = this.#contexts.get(name)?.context;
    if (!context) throw new InvalidInput(`${this.#source} has no context "${name}"; ${suggest(name, this.contexts())}`);
    const cluster = this.#clusters.get(context.cluster ?? '')?.cluster;
    if (!cluster?.server) throw new InvalidInput(`context "${name}" in ${this.#source} names no cluster with a server`);
    const user = this.#users.get(context.user ?? '');
    if (context.user && !user)
      throw new InvalidInput(`${this.#source} has no user "${context.user}" for context "${name}"`);
    const server = cluster.server.includes('://') ? cluster.server : `https://${cluster.server}`;
    if (!URL.canParse(server))
      throw new InvalidInput(`the server of context "${name}" in ${this.#source} is not a URL`);
    return { server, cluster, user: { ...user?.user } };
  }
}

type NamedEntry<List extends 'contexts' | 'clusters' | 'users'> = NonNullable<KubeconfigFile[List]>[number];

function byName<Entry extends { name: string }>(entries: readonly Entry[]): Map<string, Entry> {
  const first = new Map<string, Entry>();
  for (const entry of entries) if (!first.has(entry.name)) first.set(entry.name, entry);
  return first;
}

const entriesOf = ({ clusters, users }: KubeconfigFile): Record<string, unknown>[] => [
  ...(clusters ?? []).map(({ cluster }) => cluster),
  ...(users ?? []).map(({ user }) => user ?? {}),
];

function parseKubeconfig(content: string, source: string): KubeconfigFile {
  if (isSopsFile(content)) throw new InvalidInput(`${source} ${sopsAdvice}`);
  try {
    return kubeconfigFile.parse(parseYaml(content) ?? {});
  } catch (error) {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    const cause = issue ? `${formatPath(issue.path)}: ${issue.message}` : messageOf(error);
    throw new InvalidInput(`${source} is not a valid kubeconfig: ${cause}`);
  }
}

const readIfPresent = (path: string): Promise<Buffer | undefined> =>
  readFile(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return undefined;
    throw new InvalidInput(`cannot read the kubeconfig ${path}: ${error.message}`);
  });

function parseKubeconfigFile(path: string, bytes: Buffer): KubeconfigFile {
  const file = parseKubeconfig(decodeText(bytes), path);
  for (const entry of entriesOf(file)) {
    for (const field of pathFields) {
      if (entry[field]) entry[field] = resolve(dirname(path), String(entry[field]));
    }
  }
  for (const { user } of file.users ?? []) {
    // A bare command is looked up on PATH; one with a slash is relative to the file.
    if (user?.exec?.command.includes('/')) user.exec.command = resolve(dirname(path), user.exec.command);
  }
  return file;
}
