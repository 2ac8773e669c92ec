import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** Files go largest first. The package's is short but takes minutes, which it would otherwise spend alone at the end. */
class PackageFirst extends BaseSequencer {
  async sort(files) {
    const isPackage = ({ moduleId }) => Number(moduleId.endsWith('/package.test.ts'));
    return (await super.sort(files)).toSorted((a, b) => isPackage(b) - isPackage(a));
  }
}

export default defineConfig({
  test: {
    // The limits only catch a hang. Nothing here is a test of speed.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    maxWorkers: 2,
    sequence: { sequencer: PackageFirst },
    setupFiles: ['test/support/guard/setup.ts'],
    expect: { requireAssertions: true, poll: { timeout: 120_000, interval: 200 } },
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          globalSetup: 'test/support/shared-sandbox.ts',
          sequence: { groupOrder: 1 },
        },
      },
      {
        extends: true,
        test: {
          name: 'long',
          include: ['test/long/**/*.test.ts'],
          globalSetup: 'test/support/shared-sandbox.ts',
          sequence: { groupOrder: 2 },
          testTimeout: 900_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'faults',
          include: ['test/faults/**/*.test.ts'],
          globalSetup: 'test/support/programs.ts',
          // Each test starts control planes of its own.
          maxWorkers: 1,
          sequence: { groupOrder: 3 },
          testTimeout: 900_000,
        },
      },
    ],
  },
});
