import { entryOf } from '../../../model/values/maps.ts';
import type { Field } from '../field.ts';
import type { KnownCluster } from './lookup.ts';
import { serverKey, sluiceNameOf } from './secrets.ts';

const local = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };

const isLocalServer = (server: string): boolean =>
  /^https:\/\/kubernetes\.default\.svc(\.cluster\.local)?(:443)?$/.test(server);

const bare = (name: string, server: string, sluiceName = sluiceNameOf(name)): KnownCluster => ({
  sluiceName,
  name,
  server,
  project: '',
  labels: {},
  annotations: {},
  withheld: [],
});

/** The clusters that Argo CD knows, as far as the files tell. */
export class ClusterRegistry {
  /** The clusters that a cluster generator chooses from. If no Secret is among the files, none is known. */
  readonly known: readonly KnownCluster[];
  /** The cluster in which Argo CD runs. It needs no Secret. */
  readonly local: KnownCluster;
  readonly hasLocalSecret: boolean;
  /** Some cluster's name in Sluice is not its name in Argo CD. */
  readonly isRenamed: boolean;
  readonly #withSecret: ReadonlySet<KnownCluster>;
  readonly #byName: Map<string, KnownCluster>;
  readonly #byServer: Map<string, KnownCluster>;

  /** `localName` is the name in Sluice of Argo CD's own cluster, if that has no Secret. */
  constructor(withSecret: readonly KnownCluster[], localName = local.name) {
    const ownSecret = withSecret.find(({ server }) => isLocalServer(server));
    this.#withSecret = new Set(withSecret);
    this.local = ownSecret ?? bare(local.name, local.server, localName);
    this.known = ownSecret || withSecret.length === 0 ? withSecret : [...withSecret, this.local];
    this.hasLocalSecret = ownSecret !== undefined;
    this.isRenamed = withSecret.some(({ name, sluiceName }) => name !== sluiceName);
    this.#byName = new Map([[local.name, this.local], ...withSecret.map((each) => [each.name, each] as const)]);
    this.#byServer = new Map(withSecret.map((each) => [each.server, each]));
  }

  hasSecret(cluster: KnownCluster): boolean {
    return this.#withSecret.has(cluster);
  }

  /** Returns the cluster that a destination names. One without a Secret is named after its host. */
  find({ name, server }: { name?: string; server?: string }, field: Field): KnownCluster {
    if (name && server) field.fail('has both a name and a server');
    if (!name && !server) field.fail('needs a name or a server');
    const address = serverKey(server ?? '');
    const unlisted = () => bare(name || address.replace(/^\w+:\/\//, ''), address);
    const cluster = isLocalServer(address)
      ? this.local
      : entryOf(name ? this.#byName : this.#byServer, name || address, unlisted);
    if (!this.hasSecret(cluster))
      field.warn(
        'ClusterNotInFiles',
        `The Addon selects a Cluster named ${cluster.sluiceName}, which you must register.`,
      );
    return cluster;
  }
}
