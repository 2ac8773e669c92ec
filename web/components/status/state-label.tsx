import type { ReactNode } from 'react';
import { humanize } from '../../lib/format.ts';
import { appearanceOf, appearances, toneOf } from './appearances.tsx';
import './state-label.css';

/** Renders a state's icon. Screen readers skip the icon, so the caller must put the state's name beside it. */
export function StateIcon({ state }: { state: string }) {
  return (
    <svg className="state-icon" data-tone={toneOf(state)} viewBox="0 0 16 16" aria-hidden="true">
      {appearances[appearanceOf(state)].shape}
    </svg>
  );
}

export function StateLabel({ state, children = humanize(state) }: { state: string; children?: ReactNode }) {
  return (
    <span className="state-label" data-tone={toneOf(state)}>
      <StateIcon state={state} />
      {children}
    </span>
  );
}

/** Puts a state's icon before the children. The state's name is left to the tooltip and to screen readers. */
export function WithStateIcon({ state, children }: { state: string; children?: ReactNode }) {
  return (
    <span className="with-icon" title={humanize(state)}>
      <StateIcon state={state} />
      <span className="visually-hidden">{humanize(state)}: </span>
      <span>{children}</span>
    </span>
  );
}
