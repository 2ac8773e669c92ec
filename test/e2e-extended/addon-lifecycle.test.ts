import { test } from 'vitest';
import {
  failedInstallIsInstalledAgain,
  failedUninstallIsTakenBack,
  removedApiIsRepaired,
  testsArePartOfHealth,
} from '../support/addon/lifecycle.ts';
import { sandbox } from '../support/sandbox/fleet.ts';

test('a failed first install is installed again, with its hooks and over its objects', () =>
  failedInstallIsInstalledAgain(sandbox.helm3));

test('a failed uninstall is taken back, and goes through with disableHooks', () =>
  failedUninstallIsTakenBack(sandbox.helm4));

test('a record with a removed API version is upgraded and rolled back', () => removedApiIsRepaired(sandbox.helm4));

test("a chart's tests run once for each version, and a failed one fails the revision", () =>
  testsArePartOfHealth(sandbox.helm4));
