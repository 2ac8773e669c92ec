import type { ApiUnit } from '../../api/types.ts';
import { toneOf } from '../../components/status/appearances.tsx';
import { StateLegend } from '../../components/status/state-counts.tsx';
import { StateIcon, StateLabel } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { humanize } from '../../lib/format.ts';

type UnitPart = NonNullable<ApiUnit['parts']>[number];

/** Lists the units of work on one cluster: releases, pools with their nodes, or waves with their workloads. */
export function UnitList({ units }: { units: readonly ApiUnit[] }) {
  if (units.length === 0) return null;
  return (
    <ol className="unit-list small">
      {units.map(({ name, state, version, message, parts = [] }) => (
        <li key={name}>
          <code>{name}</code>
          <StateLabel state={state} />
          <p>
            {version}
            <span className="muted">
              {version && message && ' · '}
              <Message text={message} />
            </span>
          </p>
          {parts.length > 0 && (
            <div className="part-groups">
              {[...new Set(parts.map(({ group }) => group))].map((group) => (
                <PartGroup key={group} name={group} parts={parts.filter((part) => part.group === group)} />
              ))}
            </div>
          )}
        </li>
      ))}
    </ol>
  );
}

/** A pool or wave with more nodes or workloads than this shows each of them as a tile, with its name in a tooltip. */
const maxNamedParts = 12;

function PartGroup({ name, parts }: { name: string; parts: readonly UnitPart[] }) {
  const counts: Record<string, number> = {};
  for (const { state } of parts) counts[state] = (counts[state] ?? 0) + 1;
  const areNamed = parts.length <= maxNamedParts;
  return (
    <figure className="part-group" data-group={name}>
      <figcaption className="row space-between">
        <strong>{name}</strong>
        <StateLegend counts={counts} />
      </figcaption>
      <ul className={areNamed ? 'part-list' : 'part-list tiles'}>
        {parts.map(({ name: part, state }) => (
          <li key={part} data-tone={toneOf(state)} title={`${part}: ${humanize(state)}`}>
            <StateIcon state={state} />
            <code className={areNamed ? undefined : 'visually-hidden'}>{part}</code>
            <span className={areNamed ? 'state-label' : 'visually-hidden'}>{humanize(state)}</span>
          </li>
        ))}
      </ul>
    </figure>
  );
}
