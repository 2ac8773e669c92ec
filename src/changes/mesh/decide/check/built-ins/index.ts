import type { BuiltInCheck } from '../../../spec/rules/rule.ts';
import type { Survey } from '../context.ts';
import type { Sighting } from '../findings.ts';
import { subjectsOf } from '../rule-inputs.ts';
import * as labels from './labels.ts';
import * as pins from './pins.ts';
import * as restarts from './restarts.ts';
import * as versions from './versions.ts';

const unreadableSettings = (survey: Survey): Sighting[] =>
  ['MeshConfig', 'ProxySettings']
    .flatMap((kind) => subjectsOf(survey, { kind }))
    .filter(({ value }) => value === undefined)
    .map(({ object, path }) => ({
      object,
      path,
      problem: 'It is no mapping in YAML, so its settings were not checked.',
      fix: 'Correct it.',
    }));

export const checks: Record<BuiltInCheck, (survey: Survey) => Iterable<Sighting>> = {
  MigrationRevisions: labels.migrationRevisions,
  UnknownRevision: labels.unknownRevision,
  OverriddenLabel: labels.overriddenLabel,
  RevisionInSelector: pins.revisionInSelector,
  PinnedConfiguration: pins.pinnedConfiguration,
  VersionJump: versions.versionJump,
  ProxyVersionMatch: versions.proxyVersionMatch,
  AmbientRevision: versions.ambientRevision,
  NodeAgentSkew: versions.nodeAgentSkew,
  RestartBlocked: restarts.restartBlocked,
  RestartOutage: restarts.restartOutage,
  SingleReplica: restarts.singleReplica,
  RestartBeyondBudget: restarts.restartBeyondBudget,
  ProxyNotInjected: restarts.proxyNotInjected,
  ManualRestart: restarts.manualRestart,
  UnreadableSettings: unreadableSettings,
};
