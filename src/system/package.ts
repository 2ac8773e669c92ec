import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

/** The folder that holds dist/ and examples/, whether this runs from the source or from the build. */
export const packageRoot = dirname(require.resolve('sluice/package.json'));

export const packageVersion: string = require('sluice/package.json').version;

/** A range. Node 21 and the first of 22 are left out, since they cannot `require` an ES module. */
export const supportedNode: string = require('sluice/package.json').engines.node;
