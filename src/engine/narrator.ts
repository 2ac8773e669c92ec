import type { DeliveryStatus } from '../model/delivery.ts';
import type { ReportedCondition } from '../model/report.ts';
import type { Rollout, RolloutStatus } from '../model/rollout.ts';
import type { Situation } from './change-view.ts';
import type { Track } from './track.ts';

/** Tells progress in the terms of one kind of change, for readers. No rule asks it. */
export interface Narrator {
  ofRollout(track: Track, rollout: Rollout, shown: RolloutStatus): ReportedCondition[];
  ofCluster(situation: Situation, shown: DeliveryStatus, now: number): ReportedCondition[];
}
