import { join } from 'node:path';
import { packageRoot } from '../../../src/system/package.ts';

/** This folder holds the schemas that other projects publish. Where it is absent, tests use outlines of their own. */
export const upstream = process.env.SLUICE_UPSTREAM_CRDS ?? join(packageRoot, '..', 'shared', 'upstream');
