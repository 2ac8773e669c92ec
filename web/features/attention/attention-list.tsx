import { Link } from 'wouter';
import { useAvailableControls } from '../../api/queries.ts';
import type { ApiControl, AttentionItem } from '../../api/types.ts';
import { toneOf } from '../../components/status/appearances.tsx';
import { StateLabel } from '../../components/status/state-label.tsx';
import { ChangeName } from '../../components/text/change-name.tsx';
import { Message } from '../../components/text/message.tsx';
import { formatCount, formatNumber } from '../../lib/format.ts';
import { urlFor } from '../../lib/urls.ts';
import { actionFor, resumeAll } from '../controls/actions.ts';
import { ControlButton, ControlButtons } from '../controls/control-buttons.tsx';
import './attention-list.css';

const skipsNamedCluster = ({ control, cluster = '' }: ApiControl, { clusters }: AttentionItem): boolean =>
  control === 'skip' && clusters?.includes(cluster) === true;

/** Each function says which of a change's controls would resolve that kind of attention item. */
const remedies: Partial<Record<AttentionItem['need'], (available: ApiControl, item: AttentionItem) => boolean>> = {
  AwaitingApproval: (available, { stage }) => available.control === 'approve' && available.stage === stage,
  RemovalAwaitingApproval: ({ removals }) => removals === true,
  Halted: ({ control }) => control === 'retry' || control === 'rollback',
  Stalled: ({ control }) => control === 'retry',
  Paused: ({ control }) => control === 'resume',
  Blocked: ({ control, stage }, item) => control === 'skip' && !item.clusters && stage === item.stage,
  Unreachable: skipsNamedCluster,
  LongPause: skipsNamedCluster,
};

const maxButtons = 6;

function RemedyButtons({ item }: { item: AttentionItem }) {
  const controls = useAvailableControls(item.change ? { change: item.change } : { control: 'skip' })
    .filter(({ scope, revision }) => scope === (item.scope ?? scope) && revision === (item.revision ?? revision))
    .filter((available) => remedies[item.need]?.(available, item));
  if (item.change) return <ControlButtons controls={controls} />;
  // An item about clusters names no change, so its buttons must.
  return controls
    .slice(0, maxButtons)
    .map(actionFor)
    .map((action) => <ControlButton key={action.question} action={{ ...action, shownSubject: action.subject }} />);
}

function ClusterLinks({ item: { clusters = [], count = 0 } }: { item: AttentionItem }) {
  return (
    <>
      {clusters.map((name) => (
        <Link key={name} className="tag" href={urlFor.cluster(name)}>
          {name}
        </Link>
      ))}
      {count > clusters.length && <span className="muted small">and {formatNumber(count - clusters.length)} more</span>}
    </>
  );
}

function SubjectLink({ item: { need, source, change, scope, revision, stage, count } }: { item: AttentionItem }) {
  if (source) return <>Source {source}</>;
  if (!change) {
    const health = need === 'LongPause' ? 'Paused' : need === 'Unreachable' ? need : undefined;
    return <Link href={urlFor.fleet({ health })}>{count ? formatCount(count, 'cluster') : 'Every change'}</Link>;
  }
  return (
    <Link href={urlFor.change(change, { scope, stage })}>
      <ChangeName change={change} />
      <span className="qualifier">
        {revision && ` revision ${revision}`}
        {scope && scope !== 'all' && ` in ${scope}`}
        {stage && ' at '}
      </span>
      {stage}
    </Link>
  );
}

/** Lists what needs a person. Set `hideControls` if the page shows the change's controls elsewhere. */
export function AttentionList({
  items,
  total,
  hideControls,
}: {
  items: readonly AttentionItem[];
  total: number;
  hideControls?: boolean;
}) {
  return (
    <ul className="attention-list card divided" aria-label="What needs attention">
      {items.map((item) => (
        <li key={[item.need, item.change, item.scope, item.stage, item.message].join()} data-tone={toneOf(item.need)}>
          <StateLabel state={item.need} />
          <div>
            <div className="row">
              <h2>
                <SubjectLink item={item} />
              </h2>
              <ClusterLinks item={item} />
            </div>
            <p className="muted">
              <Message text={item.message} />
            </p>
          </div>
          <div className="row">
            {!hideControls && remedies[item.need] && <RemedyButtons item={item} />}
            {item.need === 'AllPaused' && <ControlButton action={resumeAll} />}
          </div>
        </li>
      ))}
      {total > items.length && <li className="muted">and {formatNumber(total - items.length)} more</li>}
    </ul>
  );
}
