import { absolutePath, isFolder } from '../../load/files.ts';
import { InvalidInput } from '../../model/reporting/errors.ts';
import { dnsLabel } from '../../model/resources/resource.ts';
import type { FileTree } from '../../sources/source.ts';
import type { Converted, ConvertedAddon } from '../converted.ts';
import type { ConvertContext } from '../file-importer.ts';
import { EnvironmentAddons } from './addons.ts';
import { buildCluster } from './build/cluster.ts';
import { readEntries } from './build/entries.ts';
import { Builder } from './build/kustomize.ts';
import { Markers } from './build/markers.ts';
import type { FluxOptions } from './options.ts';
import { RemoteClusters } from './remote-clusters.ts';
import { SecretReferences } from './secrets.ts';

async function sourceFoldersOf(flags: readonly string[], tree: FileTree): Promise<Map<string, string>> {
  const folders = new Map<string, string>();
  for (const flag of flags) {
    const [, name, folder] = /^([^=]+)=(.+)$/.exec(flag) ?? [];
    if (!name || !folder) throw new InvalidInput(`--checkout ${flag} must be NAME=FOLDER or NAMESPACE/NAME=FOLDER`);
    if (!(await isFolder(tree, folder))) throw new InvalidInput(`--checkout ${flag}: ${folder} is not a folder`);
    folders.set(name, absolutePath(tree, folder));
  }
  return folders;
}

export async function convertFlux(given: ConvertContext, options: FluxOptions): Promise<Converted> {
  const { tree } = given.files;
  const { checkout = [], clusterVar: clusterVars = [], namespace, includeFlux = false } = options;
  if (namespace !== undefined && !dnsLabel.safeParse(namespace).success)
    throw new InvalidInput('--namespace must be at most 63 lowercase letters, digits and inner "-"');
  const givenFolders = await sourceFoldersOf(checkout, tree);
  const markers = new Markers();
  const context = { ...given, builder: new Builder(tree, given.env), markers, namespace };
  const { environments, shared } = await readEntries(context);
  const secrets = new SecretReferences({ environments: environments.length });
  const addons: ConvertedAddon[] = [];
  const remotes = new RemoteClusters(environments.map(({ name }) => name));
  const names = new Set<string>();
  for (const { name, entry } of environments) {
    const { sets, ...cluster } = await buildCluster(entry, {
      ...context,
      givenFolders,
      clusterVars,
      includeFlux,
      shared,
    });
    const environment = { ...cluster, environment: name, tree, markers, secrets, mentions: new Set<string>() };
    const placed = remotes.place(await new EnvironmentAddons(environment, { includeFlux }).convert(sets), name);
    for (const each of placed.length > 0 ? placed.map(({ environment }) => environment.name) : [name]) names.add(each);
    addons.push(...placed);
  }
  for (const { location } of shared)
    location.note('FluxObjectLeftOut', 'Only looked up, since its -f has no HelmRelease or Kustomization.');
  return { addons, secrets: secrets.known, environments: [...names].map((name) => ({ name })) };
}
