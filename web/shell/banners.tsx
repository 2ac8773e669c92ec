import type { ReactNode } from 'react';
import { freshness } from '../api/live.ts';
import { useRead } from '../api/reads.ts';
import { useCell } from '../cell.ts';
import { useNow } from '../clock.ts';
import { Message } from '../parts/message.tsx';
import { State, toneOf } from '../parts/state.tsx';
import { Moment } from '../parts/time.tsx';
import { lengthOfTime } from '../words.ts';

export const Liveness = () => <State state={useCell(freshness).state} />;

function Banner({ state, title, children }: { state: string; title: string; children: ReactNode }) {
  return (
    <div className="banner row" data-tone={toneOf(state)}>
      <State state={state}>{title}</State>
      <p>{children}</p>
    </div>
  );
}

/** Hidden from screen readers, which would announce each second. */
const Age = ({ since }: { since: number }) => <span aria-hidden="true">, {lengthOfTime(useNow() - since)} ago</span>;

/** What makes every page mean something else than it seems to. */
export function Banners() {
  const { state, at, problem } = useCell(freshness);
  const needs = useRead('GET /attention', {}).data?.items ?? [];
  const pause = needs.find(({ need }) => need === 'AllPaused');
  return (
    <div className="banners" role="alert">
      {state === 'Stale' && (
        <Banner state="Stale" title="This page is stale">
          {problem}.{' '}
          {at && (
            <>
              It shows the fleet as of <Moment time={new Date(at).toISOString()} seconds />
              <Age since={at} />.
            </>
          )}{' '}
          It keeps trying.
        </Banner>
      )}
      {needs.some(({ need }) => need === 'NotDriven') && (
        <Banner state="NotDriven" title="Nothing is driving">
          No rollout moves, and health is as it was last seen.
        </Banner>
      )}
      {pause && (
        <Banner state="AllPaused" title="Paused">
          <Message text={pause.message} />
        </Banner>
      )}
    </div>
  );
}
