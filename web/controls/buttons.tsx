import { useMutation } from '@tanstack/react-query';
import { useIsOperator } from '../api/reads.ts';
import type { Offer } from '../api/types.ts';
import { type Command, commandOf } from './commands.ts';
import { asking, outcome, perform } from './desk.tsx';

/** Only an operator sees it. */
export function CommandButton({ command }: { command: Command }) {
  const { label, subject, isPrimary, confirmation } = command;
  const { mutate, isPending } = useMutation({
    mutationFn: () => perform(command, {}),
    onError: ({ message }) => outcome.set({ state: 'Failed', message }),
  });
  if (!useIsOperator()) return null;
  return (
    <button
      type="button"
      className={isPrimary ? 'primary' : undefined}
      aria-label={`${label} ${subject}`.trim()}
      aria-haspopup={confirmation && 'dialog'}
      aria-busy={isPending}
      onClick={() => (confirmation ? asking.set({ ...command, confirmation }) : isPending || mutate())}
    >
      {label}
    </button>
  );
}

/** With `isQuiet` none stands out, since nothing waits for it. */
export const Offers = ({ offers, isQuiet }: { offers: readonly Offer[]; isQuiet?: boolean }) =>
  offers.map((offer) => (
    <CommandButton
      key={Object.values(offer).join()}
      command={{ ...commandOf(offer), ...(isQuiet && { isPrimary: false }) }}
    />
  ));
