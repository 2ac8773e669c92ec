import { StateIcon } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { formatCount, formatNumber } from '../../lib/format.ts';
import { keyOf, type Outcome } from './actions.ts';
import { ApprovalReview } from './approval-review.tsx';

export const Warnings = ({ warnings = [] }: Pick<Outcome, 'warnings'>) =>
  warnings.map((warning) => (
    <p key={warning} className="control-warning" role="note">
      <StateIcon state="Warning" />
      <span>
        <span className="visually-hidden">Warning: </span>
        <Message text={warning} />
      </span>
    </p>
  ));

function RollbackTargets({ targets }: { targets: NonNullable<Outcome['targets']> }) {
  return (
    <ul className="card divided" aria-label="Where each cluster goes">
      {targets.map(({ message, count, clusters }) => (
        <li key={message}>
          <p>
            <Message text={message} />
          </p>
          <p className="muted">
            {formatCount(count, 'cluster')}: {clusters.join(', ')}
            {count > clusters.length && ` and ${formatNumber(count - clusters.length)} more`}
          </p>
        </li>
      ))}
    </ul>
  );
}

/** Shows what the server says that an action would do. With `isChoice`, the user can leave this outcome out. */
export function OutcomePreview({ outcome, isChoice }: { outcome: Outcome; isChoice?: boolean }) {
  const { change, scope, revision, stage, message, warnings, targets = [], earlierStages } = outcome;
  return (
    <section className="stack tight">
      {isChoice && (
        <label className="choice">
          <input type="checkbox" name="chosen" value={keyOf(outcome)} defaultChecked />
          <strong>
            {change} revision {revision}
            {scope !== 'all' && ` in ${scope}`} at {stage}
          </strong>
        </label>
      )}
      <p>
        <Message text={message} />
      </p>
      <Warnings warnings={warnings} />
      {targets.length > 0 && <RollbackTargets targets={targets} />}
      {earlierStages && change && scope && revision && (
        <ApprovalReview
          change={change}
          scope={scope}
          revision={revision}
          stage={stage}
          isOneOfMany={isChoice}
          earlierStages={earlierStages}
        />
      )}
    </section>
  );
}
