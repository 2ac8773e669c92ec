import { mkdir, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dockerConfigFor } from '../../system/network/docker-config.ts';
import { type HelmBinary, HelmError, type HelmWorkspace } from './binary.ts';
import { explainRegistryError } from './registry-errors.ts';

export interface ChartSource {
  /** The scheme is http, https or oci. */
  readonly repositoryURL: string;
  readonly chartName: string;
  /** A version or a range. */
  readonly chartVersion: string;
  /** The OCI registry has no TLS. */
  readonly plainHTTP?: boolean;
  readonly login?: { username?: string; password?: string; ca?: string };
  /** OpenPGP public keys in binary form. helm refuses the chart unless one of them has signed its provenance file. */
  readonly keyring?: Uint8Array;
  /** Gets the digest of the manifest that helm has pulled from an OCI registry, and rejects to refuse the chart. */
  checkDigest?(digest: string): Promise<unknown>;
}

const timeoutMs = 5 * 60_000;

/** Downloads a chart's archive. Throws HelmError. */
export function pullChart(binary: HelmBinary, source: ChartSource, signal: AbortSignal): Promise<Buffer> {
  const download = async (workspace: HelmWorkspace) => {
    const destination = join(workspace.root, 'download');
    await mkdir(destination);
    const caFile = source.login?.ca && (await workspace.write('ca.crt', source.login.ca));
    const flags = [`--version=${source.chartVersion}`, `--destination=${destination}`];
    if (source.keyring) flags.push('--verify', `--keyring=${await workspace.write('keyring.gpg', source.keyring)}`);
    const pull = source.repositoryURL.startsWith('oci://') ? pullFromRegistry : pullFromRepository;
    await pull(workspace, source, flags, caFile);
    const archive = (await readdir(destination)).find((name) => !name.endsWith('.prov')) ?? '';
    return readFile(join(destination, archive));
  };
  return binary.limits.online(() => binary.inWorkspace(signal, download));
}

/** If the source has no login, helm uses whatever `helm registry login` has set up for this process. */
async function pullFromRegistry({ write, helm }: HelmWorkspace, source: ChartSource, flags: string[], caFile?: string) {
  const { repositoryURL, chartName, plainHTTP, login } = source;
  const config = login?.password && dockerConfigFor(new URL(repositoryURL).host, login);
  const env = config ? { HELM_REGISTRY_CONFIG: await write('registry.json', config) } : {};
  const transport = [...(plainHTTP ? ['--plain-http'] : []), ...(caFile ? [`--ca-file=${caFile}`] : [])];
  const reference = `${repositoryURL.replace(/\/+$/, '')}/${chartName}`;
  try {
    const printed = await helm(['pull', ...flags, ...transport, '--', reference], { timeoutMs, env, reads: 'stderr' });
    await source.checkDigest?.(pulledDigestIn(printed));
  } catch (error) {
    if (!(error instanceof HelmError)) throw error;
    const pull = { hasLogin: Boolean(config), hasCa: Boolean(caFile), plainHTTP: Boolean(plainHTTP) };
    throw new HelmError(explainRegistryError(error.message, pull));
  }
}

function pulledDigestIn(printed: string): string {
  const [digest, ...others] = printed.match(/(?<=^Digest: )\S+$/gm) ?? [];
  if (!digest || others.length > 0) throw new Error('helm did not say which digest it has pulled');
  return digest;
}

/** Adds an HTTP repository to the workspace under the name `source`, which downloads its index. */
export async function addRepository(
  { helm }: HelmWorkspace,
  { repositoryURL, login }: ChartSource,
  { caFile, timeoutMs }: { caFile?: string; timeoutMs: number },
): Promise<void> {
  const credentials = login?.password ? [`--username=${login.username ?? ''}`, '--password-stdin'] : [];
  const add = [
    'repo',
    'add',
    ...credentials,
    ...(caFile ? [`--ca-file=${caFile}`] : []),
    '--',
    'source',
    repositoryURL,
  ];
  await helm(add, { timeoutMs, input: login?.password });
}

async function pullFromRepository(workspace: HelmWorkspace, source: ChartSource, flags: string[], caFile?: string) {
  await addRepository(workspace, source, { caFile, timeoutMs });
  await workspace.helm(['pull', ...flags, '--', `source/${source.chartName}`], { timeoutMs });
}
