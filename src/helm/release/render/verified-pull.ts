import { posix } from 'node:path';
import coerce from 'semver/functions/coerce.js';
import satisfies from 'semver/functions/satisfies.js';
import validRange from 'semver/ranges/valid.js';
import { messageOf, Withheld } from '../../../model/reporting/errors.ts';
import type { Secret } from '../../../model/resources/secret.ts';
import { readArchive } from '../../../system/files/file-set.ts';
import { verifyCosignSignature } from '../../../system/process/cosign.ts';
import { chartMetadata } from '../../chart.ts';
import { type HelmBinary, HelmError } from '../../program/binary.ts';
import { explainProvenanceError, keyringOf } from '../../program/provenance.ts';
import { type ChartSource, pullChart } from '../../program/pull.ts';
import type { ReconcilerContext } from '../context.ts';
import type { Verify } from '../spec/verify.ts';

interface PullServices {
  readonly context: ReconcilerContext;
  readonly binary: HelmBinary;
  readonly signal: AbortSignal;
}

/** Downloads a chart's archive. With `verify`, it throws unless those very bytes are signed by a trusted key. */
export async function pullVerified(
  source: ChartSource,
  verify: Verify | undefined,
  services: PullServices,
): Promise<Buffer> {
  const { context, binary, signal } = services;
  const { name } = (verify?.cosign ?? verify?.provenance)?.secretRef ?? {};
  if (name === undefined) return pullChart(binary, source, signal);
  const keys = await (context.sealed ?? context).secrets.get(name);
  if (!keys) {
    const message = `the keys that verify it are in Secret ${name}, which is not stored`;
    throw context.sealed ? new Withheld(`${source.chartName} is not fetched, because ${message}`) : new Error(message);
  }
  const archive = await (verify?.cosign ? pullWithCosign : pullWithProvenance)(source, keys, services);
  requireRequestedChart(source, chartMetadata(await readArchive(archive)));
  return archive;
}

/** The signature is checked for the manifest that helm has pulled, so a tag that moves meanwhile changes nothing. */
function pullWithCosign(source: ChartSource, keys: Secret, { context, binary, signal }: PullServices): Promise<Buffer> {
  const { repositoryURL, chartName, login, plainHTTP } = source;
  const repository = posix.join(repositoryURL.slice('oci://'.length), chartName);
  const checkDigest = (digest: string) =>
    verifyCosignSignature(
      { reference: `${repository}@${digest}`, keys, login, plainHTTP },
      { env: context.env, scratch: context.scratch, signal },
    );
  return pullChart(binary, { ...source, checkDigest }, signal);
}

async function pullWithProvenance(
  source: ChartSource,
  keys: Secret,
  { binary, signal }: PullServices,
): Promise<Buffer> {
  return pullChart(binary, { ...source, keyring: await keyringOf(keys) }, signal).catch((error) => {
    const cause = error instanceof HelmError && explainProvenanceError(messageOf(error));
    throw cause ? new HelmError(cause) : error;
  });
}

/** A signature does not cover a tag or an index, which could lead to any other chart that the same key has signed. */
function requireRequestedChart(
  { chartName, chartVersion }: ChartSource,
  signed: { name: string; version: string },
): void {
  // Helm also allows commas in a range. For one with `!=`, which semver cannot read, only the name is compared.
  const options = { includePrerelease: true };
  const range = validRange(chartVersion.replaceAll(',', ' '), options) ?? '*';
  if (signed.name !== posix.basename(chartName) || !satisfies(coerce(signed.version, options) ?? '', range, options))
    throw new Error(`the repository serves the signed chart ${signed.name} ${signed.version} in its place`);
}
