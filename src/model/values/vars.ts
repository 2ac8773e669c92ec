import { z } from 'zod';
import { canonicalJson } from './digest.ts';

/** Each Delivery keeps a copy of its cluster's variables for several revisions, and must fit in etcd. */
const maxBytes = 16 * 1024;

/** Variables as Sluice records them. Those of a cluster and its fleet together may exceed the limit of either. */
export const recordedVars = z.record(z.string(), z.unknown());
export type Vars = z.infer<typeof recordedVars>;

export const vars = recordedVars.refine(
  (given) => Buffer.byteLength(canonicalJson(given)) <= maxBytes,
  `must be at most ${maxBytes / 1024} KiB as JSON; put larger settings in a values file`,
);
