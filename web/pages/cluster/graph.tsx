import { graphlib, layout } from '@dagrejs/dagre';
import { useId, useMemo } from 'react';
import { Link } from 'wouter';
import { addressOf } from '../../addresses.ts';
import { useRead } from '../../api/reads.ts';
import type { Addons } from '../../api/types.ts';
import { Section } from '../../parts/page.tsx';
import { State, toneOf } from '../../parts/state.tsx';

/** In rem. */
const box = { width: 11, height: 3.1 };

interface Point {
  x: number;
  y: number;
}

/** Left to right, each addon after those that it depends on. One that has nothing to do with another is left out. */
function laidOut(addons: Addons) {
  const graph = new graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: 0.6, edgesep: 0.6, ranksep: 3.5 });
  for (const [name, { dependsOn }] of Object.entries(addons)) {
    for (const dependency of dependsOn) {
      graph
        .setNode(name, { ...box })
        .setNode(dependency, { ...box })
        .setEdge(dependency, name, {});
    }
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centreOf = (name: string): Point => graph.node(name);
  const side = (name: string, sign: number): Point => ({
    ...centreOf(name),
    x: centreOf(name).x + (sign * box.width) / 2,
  });
  return {
    width,
    height,
    nodes: graph.nodes().map((name) => ({ name, x: centreOf(name).x, y: centreOf(name).y })),
    edges: graph.edges().map((edge) => {
      // An edge that spans several ranks has points that lead it round the boxes between.
      const between: Point[] = graph.edge(edge).points.slice(2, -2);
      const around = between.flatMap(({ x, y }, index) =>
        index % 2 === 0 ? [-1, 1].map((sign) => ({ x: x + (sign * box.width) / 2, y })) : [],
      );
      return { key: [edge.v, edge.w].join(), path: curve([side(edge.v, 1), ...around, side(edge.w, -1)]) };
    }),
  };
}

const curve = (points: readonly Point[]): string =>
  points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      if (!before) return `M${x} ${y}`;
      const middle = (before.x + x) / 2;
      return `C${middle} ${before.y} ${middle} ${y} ${x} ${y}`;
    })
    .join('');

export function Graph({ cluster }: { cluster: string }) {
  const addons = useRead('GET /clusters/:cluster/addons', { params: { cluster } }).data?.addons;
  const drawing = useMemo(() => addons && laidOut(addons), [addons]);
  const arrow = useId();
  if (!addons || !drawing || Object.keys(addons).length === 0) return null;
  const { width, height, nodes, edges } = drawing;
  const apart = Object.keys(addons).filter((name) => !nodes.some((node) => node.name === name));
  return (
    <Section title="Dependencies" aside={<span className="muted small">An arrow leads to what waits for it</span>}>
      <div className="dependencies card divided">
        {nodes.length > 0 && (
          <div className="scrolls">
            <div className="graph" style={{ width: `${width}rem`, height: `${height}rem` }}>
              <svg viewBox={`0 0 ${width} ${height}`} aria-hidden="true">
                <marker id={arrow} viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5">
                  <path d="M0 0 6 3 0 6z" />
                </marker>
                {edges.map(({ key, path }) => (
                  <path key={key} d={path} markerEnd={`url(#${arrow})`} />
                ))}
              </svg>
              <ul>
                {nodes.map(({ name, x, y }) => (
                  <Node key={name} name={name} addon={addons[name]} cluster={cluster} centre={{ x, y }} />
                ))}
              </ul>
            </div>
          </div>
        )}
        {apart.length > 0 && (
          <ul className="row" aria-label="Without dependencies">
            {apart.map((name) => (
              <Node key={name} name={name} addon={addons[name]} cluster={cluster} />
            ))}
          </ul>
        )}
      </div>
    </Section>
  );
}

function Node({
  name,
  addon,
  cluster,
  centre,
}: {
  name: string;
  addon?: Addons[string];
  cluster: string;
  centre?: Point;
}) {
  const here = addon?.clusters[cluster];
  const isOtherKind = name.includes('/');
  const state = here?.state === 'Done' && here.health !== 'Unknown' ? here.health : (here?.state ?? 'Missing');
  const place = { ...box, ...(centre && { left: centre.x - box.width / 2, top: centre.y - box.height / 2 }) };
  return (
    <li
      data-tone={isOtherKind ? 'idle' : toneOf(state)}
      style={Object.fromEntries(Object.entries(place).map(([side, rem]) => [side, `${rem}rem`]))}
      title={addon?.charts.join(', ')}
    >
      <Link className="clipped" href={addressOf.change(isOtherKind ? name : `addon/${name}`)}>
        {name}
      </Link>
      <div className="small">
        {!isOtherKind && <State state={state} />}
        <span className="muted clipped">{addon?.types.join(', ')}</span>
      </div>
      {addon?.dependsOn[0] && <span className="unseen">Depends on {addon.dependsOn.join(', ')}</span>}
    </li>
  );
}
