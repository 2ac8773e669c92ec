import { Link } from 'wouter';
import { useApiQuery, useAvailableControls } from '../../api/queries.ts';
import type { ApiCluster, ApiControl, ChangeOnCluster } from '../../api/types.ts';
import { Section } from '../../components/page/page.tsx';
import { EmptyState, QueryResult } from '../../components/page/query-states.tsx';
import { FindingList } from '../../components/status/finding-list.tsx';
import { StateLabel } from '../../components/status/state-label.tsx';
import { ChangeName } from '../../components/text/change-name.tsx';
import { Message } from '../../components/text/message.tsx';
import { StartOrEnd, Until } from '../../components/text/time.tsx';
import { switchOff, switchOn } from '../../features/controls/actions.ts';
import { ControlButton, ControlButtons, RestoreNowButton } from '../../features/controls/control-buttons.tsx';
import { conditionsOf } from '../../features/rollouts/conditions.ts';
import { parseChangeId } from '../../lib/change-id.ts';
import { humanize } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';
import { isRealRevision } from '../../lib/versions.ts';
import { FailedContainers } from './failed-containers.tsx';
import { UnitList } from './unit-list.tsx';

/** Changes that are at work or in trouble come first, then waiting changes, then finished changes. */
const sortRank = ({ state, message }: ChangeOnCluster): number =>
  state === 'Done' && !message ? 2 : state === 'Waiting' ? 1 : 0;

export function ChangeList({ cluster }: { cluster: ApiCluster }) {
  const controls = useAvailableControls({ cluster: cluster.name });
  return (
    <Section title="Changes">
      <QueryResult query={useApiQuery('GET /clusters/:cluster/why', { params: { cluster: cluster.name } })}>
        {({ changes }) =>
          changes.length === 0 ? (
            <EmptyState title="No change selects this cluster" />
          ) : (
            <ul className="card divided">
              {changes
                .toSorted((a, b) => sortRank(a) - sortRank(b))
                .map((each) => (
                  <ChangeRow
                    key={each.change}
                    report={each}
                    cluster={cluster}
                    controls={controls.filter(({ change }) => change === each.change)}
                  />
                ))}
            </ul>
          )
        }
      </QueryResult>
    </Section>
  );
}

function ChangeRow({
  report,
  cluster,
  controls,
}: {
  report: ChangeOnCluster;
  cluster: ApiCluster;
  controls: ApiControl[];
}) {
  const { change, scope, stage, state, revision, absence, message, until, waits, units } = report;
  const { kind, name } = parseChangeId(change);
  // What is wrong with the cluster itself is no wait, and comes before those.
  const isSaid = waits.some((wait) => wait.message === message || wait.reason === report.reason);
  const reasons = [...(message && !isSaid ? [{ message, until }] : []), ...waits];
  const conditions = conditionsOf(report, message);
  const toggle = cluster.switchedOff.includes(name) ? switchOn : switchOff;
  return (
    <li className="change-row" aria-label={change}>
      <header>
        <h3>
          <Link href={urlFor.change(change, { scope, stage })}>
            <ChangeName change={change} />
          </Link>
        </h3>
        <StateLabel state={state} />
        <span className="muted small">
          stage {stage}
          {isRealRevision(revision) && ` · revision ${revision}`}
          {absence && ` · ${humanize(absence).toLowerCase()}`}
          {report.start && ' · '}
          <StartOrEnd {...report} />
        </span>
        <div className="row small">
          <ControlButtons controls={controls} />
          {kind === 'addon' && <RestoreNowButton cluster={cluster.name} addon={name} />}
          {kind === 'addon' && <ControlButton action={toggle(cluster.name, name)} />}
        </div>
      </header>
      {reasons.length > 0 && (
        <ol className="hold-list">
          {reasons.map((wait) => (
            <li key={wait.message}>
              <Message text={wait.message} />
              <Until time={wait.until} />
            </li>
          ))}
        </ol>
      )}
      <FailedContainers containers={report.failedContainers} />
      <FindingList findings={conditions} />
      <UnitList units={units} />
    </li>
  );
}
