import { expect, test } from 'vitest';
import { refusalOfObstacles } from '../../../src/helm/release/decide/ownership.ts';

test.each([
  ['addon/app', 'ReleaseInTheWay'],
  ['addon/other', 'Conflict'],
])('an object of a release that %s has dropped is a %s for addon/app', (owner, reason) => {
  const claimants = [{ change: owner, releases: [{ name: 'app', namespace: 'new' }], heldReleases: ['old/app'] }];
  const object = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'app' };
  const found = { marks: { release: { namespace: 'old', name: 'app' } } };
  expect(refusalOfObstacles({ change: 'addon/app', settings: {}, claimants }, [{ object, found }])).toMatchObject({
    reason,
  });
});
