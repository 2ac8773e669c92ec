// This file generates small clusters, each with one pod to place and one edit of taints.
import fc from 'fast-check';

const hostname = 'kubernetes.io/hostname';
const zone = 'topology.kubernetes.io/zone';

const oneOf = (...values) => fc.constantFrom(...values);
/** Generates a value about once in `times`. */
const rarely = (times, arbitrary) => fc.oneof({ weight: times - 1, arbitrary: fc.constant(undefined) }, arbitrary);
const some = (arbitrary, maxLength, minLength = 0) => fc.array(arbitrary, { minLength, maxLength, size: 'max' });

const value = oneOf('', 'x', 'y');
const slotOf = ({ key, effect }) => `${key}:${effect}`;
const taints = (taint, minLength, maxLength) => fc.uniqueArray(taint, { selector: slotOf, minLength, maxLength });

const toleration = fc
  .record({
    key: oneOf('', 'a', 'a', 'b', 'b', 'old', 'node.kubernetes.io/unschedulable'),
    operator: oneOf('Exists', 'Exists', 'Equal', undefined),
    value,
    effect: oneOf('', '', 'NoSchedule', 'NoExecute', 'NoExecute', 'PreferNoSchedule'),
    tolerationSeconds: oneOf(undefined, -1, 0, 2, 3600),
  })
  .map((each) => {
    const operator = each.key === '' ? 'Exists' : each.operator;
    const tolerationSeconds = each.effect === 'NoExecute' ? each.tolerationSeconds : undefined;
    return { ...each, operator, value: operator === 'Exists' ? '' : each.value, tolerationSeconds };
  });

const requests = fc.record({
  cpu: oneOf('0', '100m', '0.25', '500m', '1'),
  memory: oneOf('0', '100M', '256Mi', '1e9'),
});
const resources = fc.oneof(
  { weight: 6, arbitrary: requests.map((each) => ({ requests: each })) },
  requests.map((each) => ({ limits: each })),
  fc.constant({}),
  fc.constant({ limits: { 'example.com/gpu': '1' } }),
);
const port = fc.record({
  containerPort: fc.constant(80),
  hostPort: oneOf(80, 80, 81),
  protocol: oneOf('TCP', 'TCP', 'UDP'),
  hostIP: oneOf(undefined, '127.0.0.1', '127.0.0.2'),
});
const container = (name, more) =>
  fc.record({ name: fc.constant(name), image: fc.constant('app:1'), resources, ...more });
const initContainer = (name) => container(name, { restartPolicy: oneOf(undefined, 'Always') });
const app = oneOf('web', 'db');

const nodeRequirement = oneOf(
  { key: zone, operator: 'In', values: ['z1', 'z2'] },
  { key: zone, operator: 'NotIn', values: ['z1'] },
  { key: 'size', operator: 'Exists' },
  { key: 'size', operator: 'DoesNotExist' },
  { key: 'size', operator: 'Gt', values: ['2'] },
  { key: 'size', operator: 'Lt', values: ['10'] },
);

function caseNamed(id) {
  const nodeName = oneOf(0, 1, 2).map((index) => `${id}-${index}`);
  const labelSelector = fc.oneof(
    app.map((name) => ({ matchLabels: { case: id, app: name } })),
    app.map((name) => ({
      matchLabels: { case: id },
      matchExpressions: [{ key: 'app', operator: 'NotIn', values: [name] }],
    })),
    fc.constant({ matchExpressions: [{ key: 'case', operator: 'In', values: [id] }] }),
  );
  const rule = { topologyKey: oneOf(hostname, zone), labelSelector, matchLabelKeys: rarely(5, fc.constant(['track'])) };
  const term = fc.record({
    ...rule,
    namespaces: rarely(5, oneOf(['left'], ['right'])),
    namespaceSelector: rarely(5, oneOf({}, { matchLabels: { side: 'right' } })),
  });
  const required = (arbitrary) => fc.record({ requiredDuringSchedulingIgnoredDuringExecution: arbitrary });
  const nodeTerm = fc.record({
    matchExpressions: some(nodeRequirement, 2),
    matchFields: rarely(
      3,
      some(
        fc.record({
          key: fc.constant('metadata.name'),
          operator: oneOf('In', 'In', 'NotIn'),
          values: fc.tuple(nodeName),
        }),
        2,
        1,
      ),
    ),
  });
  const spread = fc.record({
    ...rule,
    maxSkew: oneOf(1, 1, 2),
    whenUnsatisfiable: fc.constant('DoNotSchedule'),
    minDomains: rarely(4, oneOf(2, 4)),
    nodeAffinityPolicy: rarely(4, fc.constant('Ignore')),
    nodeTaintsPolicy: rarely(3, fc.constant('Honor')),
  });
  const volume = fc.record({
    reach: oneOf('anywhere', 'affinity', 'label'),
    zones: oneOf(['z1'], ['z2'], ['z1', 'z3']),
  });
  const podWith = (spec) =>
    fc.record({
      namespace: oneOf('left', 'left', 'left', 'right'),
      labels: fc.record({ case: fc.constant(id), app, track: oneOf('stable', 'canary') }),
      volume: rarely(5, volume),
      spec: fc.record({
        containers: fc.tuple(container('app', { ports: rarely(3, fc.tuple(port)) })),
        initContainers: rarely(3, fc.tuple(initContainer('one'), initContainer('two'))),
        tolerations: some(toleration, 3),
        ...spec,
      }),
    });
  const node = fc.record({
    labels: fc.record({
      case: fc.constant(id),
      [zone]: oneOf('z1', 'z1', 'z2', 'z2', 'z3', undefined),
      size: oneOf('1', '4', '16', 'large', undefined),
    }),
    capacity: fc.record({
      cpu: oneOf('1500m', '4', '8'),
      memory: oneOf('2Gi', '8Gi'),
      pods: oneOf('3', '9', '9', '9'),
      'example.com/gpu': oneOf('0', '2'),
    }),
    taints: rarely(
      2,
      taints(
        fc.oneof(
          fc.record({ key: oneOf('a', 'b'), value, effect: oneOf('NoSchedule', 'PreferNoSchedule') }),
          fc.constant({ key: 'old', effect: 'NoExecute' }),
        ),
        1,
        2,
      ),
    ),
    unschedulable: rarely(10, fc.constant(true)),
    mostVolumes: rarely(2, oneOf(0, 1)),
  });
  return fc.record({
    id: fc.constant(id),
    nodes: fc.tuple(node, node, node),
    residents: some(
      podWith({ nodeName, affinity: rarely(5, fc.record({ podAntiAffinity: required(fc.tuple(term)) })) }),
      6,
      2,
    ),
    candidate: podWith({
      nodeSelector: fc.record({ case: fc.constant(id), size: rarely(10, fc.constant('4')) }),
      affinity: fc.record({
        nodeAffinity: rarely(4, required(fc.record({ nodeSelectorTerms: some(nodeTerm, 2, 1) }))),
        podAffinity: rarely(4, required(some(term, 2, 1))),
        podAntiAffinity: rarely(4, required(some(term, 2, 1))),
      }),
      topologySpreadConstraints: rarely(
        3,
        fc.uniqueArray(spread, { selector: (each) => each.topologyKey, minLength: 1, maxLength: 2 }),
      ),
    }),
    edit: taints(
      fc.record({ key: oneOf('a', 'b'), value, effect: oneOf('NoExecute', 'NoExecute', 'NoExecute', 'NoSchedule') }),
      1,
      2,
    ),
  });
}

/** The same seed always gives the same case. */
export const caseOf = (seed) =>
  JSON.parse(JSON.stringify(fc.sample(caseNamed(`case-${seed}`), { seed, numRuns: 1, unbiased: true })[0]));
