import { expect, test } from 'vitest';
import { changeKinds } from '../../../src/changes/index.ts';
import { resourcesText } from '../../../src/cli/commands/read/get-view.ts';
import { storedTypes } from '../../../src/operations/runtime/stored-types.ts';
import { resource } from '../../support/cli/workspace.ts';

test('a maintenance policy is listed with where it is projected, and no state', () => {
  const policy = resource('MaintenancePolicy', 'nights', { projectTo: ['provider', 'karpenter'] }, { generation: 1 });
  expect(resourcesText([policy])).toMatch(/^NAME +EXCLUSIONS +PROJECTED TO\nnights +0 +provider,karpenter\n$/);
});

test('only changes are listed with the columns of a change', () => {
  const isListedAsChange = ({ kind }) =>
    resourcesText([resource(kind, 'x', { stages: [] }, { generation: 1 })]).includes('SEQUENCE');
  expect(storedTypes(changeKinds).filter(isListedAsChange)).toEqual(changeKinds.map(({ type }) => type));
});
