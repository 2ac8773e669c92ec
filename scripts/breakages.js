/**
 * Each breakage replaces one passage of the source, and names the rule that the simulation must then report as broken.
 */
export const breakages = [
  {
    what: 'A cluster is admitted without a free slot',
    file: 'src/controller/deliveries/reconciler.ts',
    from: 'if (directive.needsSlot) {',
    to: 'if (false) {',
    rule: 'maxConcurrency holds',
  },
  {
    what: 'A stage takes every revision for one that it has passed',
    file: 'src/engine/rollout/unchanged.ts',
    from: 'facts.sameAs === passed',
    to: 'true',
    rule: 'a soak lasts its time, observed',
  },
  {
    what: 'A gap in observation counts toward a soak',
    file: 'src/engine/rollout/soak.ts',
    from: 'gap <= maxGapMs',
    to: 'gap < Infinity',
    rule: 'a soak lasts its time, observed',
  },
  {
    what: 'Work starts outside its window',
    file: 'src/engine/delivery/admission.ts',
    from: 'if (!closed) return move;',
    to: 'return move;',
    rule: 'work starts inside a window',
  },
  {
    what: 'A stage opens without its approval',
    file: 'src/engine/rollout/holds.ts',
    from: 'if (lacksApproval(rollout, stage) &&',
    to: 'if (false &&',
    rule: 'approval comes first',
  },
  {
    what: 'A cluster is rendered from a Secret as it is now',
    file: 'src/worker/pinned-reader.ts',
    from: 'if (version === undefined || version === awaitedVersion || version === secret?.version) return secret;',
    to: 'return secret;',
    rule: 'no edit reaches a later stage first',
  },
  {
    what: 'A cluster is rendered from its labels as they are now',
    file: 'src/controller/revisions/inputs/rendered-from.ts',
    from: 'cluster: isEdited ?',
    to: 'cluster: false ?',
    rule: 'no edit reaches a later stage first',
  },
  {
    what: 'Disruptions of different changes overlap',
    file: 'src/engine/clusters/locks.ts',
    from: "return one !== 'None' &&",
    to: 'return false &&',
    rule: 'one disruption per cluster',
  },
  {
    what: 'The node lock keeps nobody out',
    file: 'src/engine/clusters/locks.ts',
    from: 'if (holder) return',
    to: 'if (false) return',
    rule: 'one change at a time holds the nodes',
  },
  {
    what: 'A provider is asked again for what it is already doing',
    file: 'src/changes/upgrade/decide/control-plane.ts',
    from: "if (controlPlane.state === 'Changing')",
    to: "if (controlPlane.state === 'Changing' && wasAccepted(context, call))",
    rule: 'an effect is had once',
  },
  {
    what: 'A taint policy leaves its cordon behind',
    file: 'src/changes/taint/decide/policy-node.ts',
    from: 'unschedulable: cordoned || hadCordon ? cordoned : undefined',
    to: 'unschedulable: cordoned || undefined',
    rule: 'no cordon, mark, pool, slot or lock is left',
  },
  {
    what: 'A release that a crash left pending is never freed',
    file: 'src/helm/release/decide/release-state.ts',
    from: 'if (!known || !ownWrite(known, latest))',
    to: 'if (true)',
    rule: 'a fix gets through',
  },
];
