import type { ResponseOf } from '../../src/server/api/client.ts';

export type Need = ResponseOf<'GET /attention'>['items'][number];
export type Rollout = ResponseOf<'GET /rollouts'>['items'][number];
export type Stage = Rollout['stages'][number];
export type StageCluster = ResponseOf<'GET /changes/:kind/:name/stages/:stage/clusters'>['items'][number];
export type Unit = StageCluster['units'][number];
export type Offer = ResponseOf<'GET /offers'>['items'][number];
export type Branch = ResponseOf<'GET /fleets'>['fleets'][number];
export type Matrix = ResponseOf<'GET /matrix'>;
export type Cluster = ResponseOf<'GET /clusters/:cluster'>;
export type ChangeOnCluster = ResponseOf<'GET /clusters/:cluster/why'>['changes'][number];
export type Addons = ResponseOf<'GET /clusters/:cluster/addons'>['addons'];
export type Timetable = ResponseOf<'GET /timetable'>;
export type AuditEvent = ResponseOf<'GET /audit'>['items'][number];
export type Provider = NonNullable<ResponseOf<'GET /sign-in'>['oidc']>;

/** The two parts of a change's id, as routes take them. */
export function partsOf(change: string): { kind: string; name: string } {
  const [kind = '', name = ''] = change.split('/');
  return { kind, name };
}
