import { z } from 'zod';
import type { AuthoredChart } from '../../helm/release/spec/chart.ts';
import { newResource, type Resource } from '../../model/resources/resource.ts';
import { sourceType } from '../../model/resources/source.ts';
import type { FieldLocation } from '../report.ts';
import { pathInCheckout } from './checkouts.ts';
import type { Resolver } from './resolver.ts';

const text = z.string().optional();
const unsupported = (instead: string) => z.undefined(`is not supported; ${instead}`).optional();

const gitRepository = z.looseObject({
  metadata: z.looseObject({ name: z.string() }),
  spec: z.strictObject({
    url: z.string(),
    ref: z.strictObject({ branch: text, tag: text, semver: text, commit: text }).optional(),
    secretRef: z.strictObject({ name: z.string() }).optional(),
    interval: text,
    timeout: text,
    provider: z.literal('generic', 'is not supported; log in with a Secret').optional(),
    verify: unsupported('write a Source with verify by hand'),
  }),
});

const sourceKinds = new Map([
  ['gitrepository', 'GitRepository'],
  ['ocirepository', 'OCIRepository'],
  ['bucket', 'Bucket'],
]);

/** Converts a `repositoryURL` such as `gitrepository://NAMESPACE/NAME/PATH`. */
export async function chartInFluxSource(
  url: string,
  location: FieldLocation,
  resolver: Resolver,
): Promise<Pick<AuthoredChart, 'git' | 'path'>> {
  const { referable, checkouts } = resolver.context;
  const [, scheme = '', namespace, name, path] = /^(\w+):\/\/([^/]+)\/([^/]+)\/(.*)$/.exec(url) ?? [];
  if (!name) return location.refuse('must have the form gitrepository://NAMESPACE/NAME/PATH') ?? {};
  const reference = { kind: sourceKinds.get(scheme.toLowerCase()) ?? '', namespace, name, path };
  const canPin = reference.kind === 'GitRepository' && !checkouts.has(name) && referable.has(reference);
  const source = canPin ? referable.locate(reference, location) : undefined;
  const {
    url: address,
    ref: { tag, semver, commit } = {},
    secretRef,
  } = source?.read(gitRepository, source.document.value)?.spec ?? {};
  // In Flux, a commit wins over a range, and that over a tag.
  const pin = commit ? { commit } : tag && !semver && { tag };
  if (address && pin) return { git: { url: address, ...pin, path: path?.replace(/\/+$/, '') || undefined, secretRef } };
  return { path: await pathInCheckout(reference, location, resolver) };
}

/** Returns a Source that follows a GitRepository, and applies the files below `folder` in it. */
export function sourceOf(location: FieldLocation, folder: string): Resource | undefined {
  const valid = location.read(gitRepository, location.document.value);
  if (!valid) return undefined;
  const { url, secretRef, ref: { branch, tag, semver, commit } = {} } = valid.spec;
  const ref = Object.entries({ commit, semver, tag, branch: branch ?? 'master' }).find(([, value]) => value);
  const git = { url, ...Object.fromEntries(ref ? [ref] : []), secretRef };
  return newResource(sourceType, { name: valid.metadata.name }, { git, paths: [folder], recursive: true });
}
