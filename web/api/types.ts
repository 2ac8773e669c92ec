import type { ResponseOf } from '../../src/server/api/client.ts';

export type AttentionItem = ResponseOf<'GET /attention'>['items'][number];
export type ApiRollout = ResponseOf<'GET /rollouts'>['items'][number];
export type ApiStage = ApiRollout['stages'][number];
export type StageCluster = ResponseOf<'GET /changes/:kind/:name/stages/:stage/clusters'>['items'][number];
export type ApiUnit = StageCluster['units'][number];
export type ApiRevisionChanges = ResponseOf<'GET /changes/:kind/:name/revisions/:revision'>;
export type ApiControl = ResponseOf<'GET /offers'>['items'][number];
export type ApiApproval = ResponseOf<'GET /approvals'>['items'][number];
export type ApiRolloutOutcome = ResponseOf<'POST /changes/:kind/:name/approve'>['rollouts'][number];
export type FleetTreeNode = ResponseOf<'GET /fleets'>['fleets'][number];
export type FleetMatrix = ResponseOf<'GET /matrix'>;
export type ApiCluster = ResponseOf<'GET /clusters/:cluster'>;
export type ChangeOnCluster = ResponseOf<'GET /clusters/:cluster/why'>['changes'][number];
export type ApiFailedContainer = NonNullable<ChangeOnCluster['failedContainers']>[number];
export type ClusterAddons = ResponseOf<'GET /clusters/:cluster/addons'>['addons'];
export type ApiTimetable = ResponseOf<'GET /timetable'>;
export type ApiAuditEvent = ResponseOf<'GET /audit'>['items'][number];
