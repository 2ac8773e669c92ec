import { join } from 'node:path';
import { packageRoot } from '../../../src/system/process/package.ts';

/**
 * This folder holds the schemas that other projects publish. If the folder is absent, tests use outlines of their own.
 */
export const upstreamFolder = process.env.SLUICE_UPSTREAM_CRDS ?? join(packageRoot, '..', 'shared', 'upstream');
