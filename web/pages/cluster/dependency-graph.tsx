import { graphlib, layout } from '@dagrejs/dagre';
import { useId, useMemo } from 'react';
import { Link } from 'wouter';
import { useApiQuery } from '../../api/queries.ts';
import type { ClusterAddons } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { toneOf } from '../../components/status/appearances.tsx';
import { StateLabel } from '../../components/status/state-label.tsx';
import { urlFor } from '../../lib/urls.ts';

/** The graph's sizes and positions are in rem. */
const nodeSize = { width: 11, height: 3.1 };

/** A node grows to hold its whole name. */
const sizeOf = (name: string) => ({ ...nodeSize, width: Math.max(nodeSize.width, 1.5 + name.length / 2) });

interface Point {
  x: number;
  y: number;
}

/** Places each addon to the right of its dependencies. An addon with no dependency or dependent is left out. */
function layOutGraph(addons: ClusterAddons) {
  const graph = new graphlib.Graph().setGraph({ rankdir: 'LR', nodesep: 0.6, edgesep: 0.6, ranksep: 3.5 });
  for (const [name, { dependsOn }] of Object.entries(addons)) {
    for (const dependency of dependsOn) {
      graph.setNode(name, sizeOf(name)).setNode(dependency, sizeOf(dependency)).setEdge(dependency, name, {});
    }
  }
  layout(graph);
  const { width = 0, height = 0 } = graph.graph();
  const centreOf = (name: string): Point => graph.node(name);
  const side = (name: string, sign: number): Point => ({
    ...centreOf(name),
    x: centreOf(name).x + (sign * sizeOf(name).width) / 2,
  });
  return {
    width,
    height,
    nodes: graph.nodes().map((name) => ({ name, x: centreOf(name).x, y: centreOf(name).y })),
    edges: graph.edges().map((edge) => {
      // An edge that spans several ranks has extra points, which lead it around the nodes in between.
      const between: Point[] = graph.edge(edge).points.slice(2, -2);
      const around = between.flatMap(({ x, y }, index) =>
        index % 2 === 0 ? [-1, 1].map((sign) => ({ x: x + (sign * nodeSize.width) / 2, y })) : [],
      );
      return { key: [edge.v, edge.w].join(), path: curveThrough([side(edge.v, 1), ...around, side(edge.w, -1)]) };
    }),
  };
}

const curveThrough = (points: readonly Point[]): string =>
  points
    .map(({ x, y }, index) => {
      const before = points[index - 1];
      if (!before) return `M${x} ${y}`;
      const middle = (before.x + x) / 2;
      return `C${middle} ${before.y} ${middle} ${y} ${x} ${y}`;
    })
    .join('');

export function DependencyGraph({ cluster }: { cluster: string }) {
  const addons = useApiQuery('GET /clusters/:cluster/addons', { params: { cluster } }).data?.addons;
  const drawing = useMemo(() => addons && layOutGraph(addons), [addons]);
  const arrowId = useId();
  if (!addons || !drawing || Object.keys(addons).length === 0) return null;
  const { width, height, nodes, edges } = drawing;
  const unconnected = Object.keys(addons).filter((name) => !nodes.some((node) => node.name === name));
  return (
    <Section
      title="Dependencies"
      extra={<span className="muted small">Arrows point from a dependency to what depends on it</span>}
    >
      <div className="dependencies card divided">
        {nodes.length > 0 && (
          <div className="scrollable">
            <div className="graph" style={{ width: `${width}rem`, height: `${height}rem` }}>
              <svg viewBox={`0 0 ${width} ${height}`} aria-hidden="true">
                <marker id={arrowId} viewBox="0 0 6 6" refX="6" refY="3" markerWidth="5" markerHeight="5">
                  <path d="M0 0 6 3 0 6z" />
                </marker>
                {edges.map(({ key, path }) => (
                  <path key={key} d={path} markerEnd={`url(#${arrowId})`} />
                ))}
              </svg>
              <ul>
                {nodes.map(({ name, x, y }) => (
                  <AddonNode key={name} name={name} addon={addons[name]} cluster={cluster} centre={{ x, y }} />
                ))}
              </ul>
            </div>
          </div>
        )}
        {unconnected.length > 0 && (
          <ul className="row" aria-label="Without dependencies">
            {unconnected.map((name) => (
              <AddonNode key={name} name={name} addon={addons[name]} cluster={cluster} />
            ))}
          </ul>
        )}
      </div>
    </Section>
  );
}

function AddonNode({
  name,
  addon,
  cluster,
  centre,
}: {
  name: string;
  addon?: ClusterAddons[string];
  cluster: string;
  centre?: Point;
}) {
  const onCluster = addon?.clusters[cluster];
  const isOtherKind = name.includes('/');
  const state =
    onCluster && ['Done', 'Waiting'].includes(onCluster.state) && onCluster.health !== 'Unknown'
      ? onCluster.health
      : (onCluster?.state ?? 'Missing');
  const hasDrifted = state === 'Healthy' && onCluster?.reason === 'Drifted';
  const shownState = hasDrifted ? 'Drifted' : state;
  const bounds = {
    ...sizeOf(name),
    ...(centre && { left: centre.x - sizeOf(name).width / 2, top: centre.y - nodeSize.height / 2 }),
  };
  return (
    <li
      data-tone={isOtherKind ? 'neutral' : toneOf(shownState)}
      style={Object.fromEntries(Object.entries(bounds).map(([side, rem]) => [side, `${rem}rem`]))}
      title={addon?.charts.join(', ')}
    >
      <Link className="truncate" href={urlFor.change(isOtherKind ? name : `addon/${name}`)}>
        {name}
      </Link>
      <div className="small">
        {!isOtherKind && <StateLabel state={shownState} />}
        <span className="muted truncate">{addon?.types.join(', ')}</span>
      </div>
      {addon?.dependsOn[0] && <span className="visually-hidden">Depends on {addon.dependsOn.join(', ')}</span>}
    </li>
  );
}
