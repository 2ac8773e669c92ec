import { expect, test } from 'vitest';
import { awaitedProvisioning } from '../../../src/worker/projections/sveltos-provisioning.ts';

const now = Date.parse('2027-03-02T12:00:00Z');
const cluster = { metadata: { namespace: 'fleet', name: 'a', labels: { env: 'prod' } }, status: { ready: true } };
const reference = { kind: 'SveltosCluster', namespace: 'fleet', name: 'a' };
const selecting = { clusterSelector: { matchLabels: { env: 'prod' } } };

const profile = (spec, { status, ...metadata } = {}) => ({ metadata: { name: 'cni', ...metadata }, spec, status });

const summary = (states, { spec, ...metadata } = {}) => ({
  metadata: {
    name: 'cni-sveltos-a',
    creationTimestamp: '2027-03-01T12:00:01Z',
    ownerReferences: [{ kind: 'ClusterProfile', name: 'cni' }],
    ...metadata,
  },
  spec: { clusterProfileSpec: { helmCharts: [{}], policyRefs: [{}], ...spec } },
  status: { featureSummaries: Object.entries(states).map(([featureID, status]) => ({ featureID, status })) },
});
const provisioned = { Helm: 'Provisioned', Resources: 'Provisioned' };

const awaited = ({ profiles = [], summaries = [], ...own }) =>
  awaitedProvisioning({ ...cluster, ...own }, { profiles, summaries }, now);

test.each([
  ['a cluster that is not ready', { status: {} }, 'reports it ready'],
  [
    'a profile that selects the cluster',
    { profiles: [profile(selecting)] },
    'ClusterProfile cni (no ClusterSummary yet)',
  ],
  ['a profile that names the cluster', { profiles: [profile({ clusterRefs: [reference] })] }, 'ClusterProfile cni'],
  [
    'a profile that matches through a set',
    { profiles: [profile({}, { status: { matchingClusters: [reference] } })] },
    'ClusterProfile cni',
  ],
  [
    'a Profile with the name of a ClusterProfile',
    { profiles: [profile(selecting, { namespace: 'fleet' })], summaries: [summary(provisioned)] },
    'provisioned Profile cni',
  ],
  ['a feature without a status', { summaries: [summary({ Helm: 'Provisioned' })] }, '(Resources: not started)'],
  ['a failure that Sveltos retries', { summaries: [summary({ ...provisioned, Helm: 'Failed' })] }, '(Helm: Failed)'],
  ['a paused cluster', { spec: { paused: true }, summaries: [summary({})] }, 'it is unpaused and'],
])('the first window waits for %s', (_, objects, reason) => {
  expect(awaited(objects)).toContain(reason);
});

test.each([
  ['provisioned addons', { profiles: [profile(selecting)], summaries: [summary(provisioned)] }],
  ['an empty selector', { profiles: [profile({ clusterSelector: {} })] }],
  [
    'a Cluster API cluster of the same name',
    { profiles: [profile({ clusterRefs: [{ ...reference, kind: 'Cluster' }] })] },
  ],
  ['a dry run', { summaries: [summary({}, { spec: { syncMode: 'DryRun' } })] }],
  [
    'a paused profile',
    { profiles: [profile(selecting, { annotations: { 'profile.projectsveltos.io/paused': 'true' } })] },
  ],
  ['a failure that Sveltos does not retry', { summaries: [summary({ ...provisioned, Helm: 'FailedNonRetriable' })] }],
  [
    'a cluster that has had a day',
    { summaries: [summary({ Helm: 'Failed' }, { creationTimestamp: '2027-03-01T12:00:00Z' })] },
  ],
])('the first window does not wait for %s', (_, objects) => {
  expect(awaited(objects)).toBeUndefined();
});
