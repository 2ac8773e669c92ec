import type { ApiRolloutOutcome } from '../../api/types.ts';
import { StateLabel } from '../../components/status/state-label.tsx';
import { Message } from '../../components/text/message.tsx';
import { RevisionChanges } from '../revisions/revision-changes.tsx';

interface ApprovalReviewProps {
  change: string;
  scope: string;
  revision: number;
  stage?: string;
  /** The dialog lists several revisions, whose charts would be too many to render unasked. */
  isOneOfMany?: boolean;
  earlierStages: NonNullable<ApiRolloutOutcome['earlierStages']>;
}

/** Shows what a person should see of one revision before approving it. */
export function ApprovalReview({ change, scope, revision, stage, isOneOfMany, earlierStages }: ApprovalReviewProps) {
  const title = `revision ${revision} of ${change}${scope === 'all' ? '' : ` in ${scope}`}`;
  return (
    <div className="approval-review stack tight">
      <RevisionChanges change={change} scope={scope} revision={revision} stage={stage} rendersOnRequest={isOneOfMany} />
      {earlierStages.length === 0 ? (
        <p className="muted">No earlier stage has tested this revision.</p>
      ) : (
        <ol className="earlier-stages card divided" aria-label={`Earlier stages of ${title}`}>
          {earlierStages.map(({ name, state, message }) => (
            <li key={name}>
              <div className="row">
                <strong>{name}</strong>
                <StateLabel state={state} />
              </div>
              <p className="muted">
                <Message text={message} />
              </p>
            </li>
          ))}
        </ol>
      )}
    </div>
  );
}
