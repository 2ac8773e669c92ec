import { Fragment } from 'react';

const suggestedCommand = /(?<=: )(sluice [a-z].*?)(?=[.;,] |\.?$)/;

/** Renders text from Sluice, a cluster or a user, never as markup. A suggested `sluice` command is set as code. */
export function Message({ text = '' }: { text?: string }) {
  return text
    .split(suggestedCommand)
    .map((part, index) => <Fragment key={index}>{index % 2 === 1 ? <code>{part}</code> : part}</Fragment>);
}
