import { createRequire } from 'node:module';
import { dirname } from 'node:path';

const require = createRequire(import.meta.url);

/** The folder that holds dist/ and examples/, whether Sluice runs from the source or from the build. */
export const packageRoot = dirname(require.resolve('sluice/package.json'));

export const packageVersion: string = require('sluice/package.json').version;

/**
 * The range of supported Node versions. Node 21 and early releases of 22 cannot `require` an ES module, and are left
 * out.
 */
export const supportedNode: string = require('sluice/package.json').engines.node;
