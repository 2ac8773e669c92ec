import { useEffect, useRef } from 'react';
import { Link, Route, Switch, useLocation } from 'wouter';
import { Follower } from '../api/live.ts';
import { useRead } from '../api/reads.ts';
import { signOut } from '../api/session.ts';
import { Desk } from '../controls/desk.tsx';
import { Audit } from '../pages/audit.tsx';
import { Change } from '../pages/change/change.tsx';
import { Cluster } from '../pages/cluster/cluster.tsx';
import { Fleet } from '../pages/fleet/fleet.tsx';
import { Now } from '../pages/now/now.tsx';
import { Timetable } from '../pages/timetable/timetable.tsx';
import { Empty, Page } from '../parts/page.tsx';
import { Banners, Liveness } from './banners.tsx';
import { Brand } from './brand.tsx';
import { ThemeChoice } from './theme.tsx';
import './shell.css';

const sections = [
  { name: 'Now', href: '/', holds: /^\/(changes\/|$)/ },
  { name: 'Fleet', href: '/fleet', holds: /^\/(fleet|clusters)/ },
  { name: 'Timetable', href: '/timetable', holds: /^\/timetable/ },
  { name: 'Audit log', href: '/audit', holds: /^\/audit/ },
];

/** What a browser does by itself when it loads a page: start at the top, for the eye and for the keyboard. */
function useStartAtTop(path: string) {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  useEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);
  return main;
}

export function Shell({ actor, role }: { actor: string; role: string }) {
  const [path] = useLocation();
  const main = useStartAtTop(path);
  const needs = useRead('GET /attention', {}).data?.total ?? 0;
  useEffect(() => {
    const leaving = new AbortController();
    void new Follower(leaving.signal).run();
    return () => leaving.abort();
  }, []);
  return (
    <>
      <header className="top">
        <a className="skip" href="#main">
          Skip to the page
        </a>
        <Brand />
        <nav aria-label="Sections">
          {sections.map(({ name, href, holds }) => (
            <Link key={href} href={href} aria-current={path === href ? 'page' : holds.test(path)}>
              {name}
              {href === '/' && needs > 0 && (
                <span className="needs-count">
                  {needs}
                  <span className="unseen"> in need of a person</span>
                </span>
              )}
            </Link>
          ))}
        </nav>
        <div className="row small">
          <Liveness />
          <span className="who clipped">
            {actor} <span className="tag">{role}</span>
          </span>
          <ThemeChoice />
          <button type="button" className="plain" onClick={signOut}>
            Sign out
          </button>
        </div>
      </header>
      <Banners />
      <main id="main" ref={main} tabIndex={-1}>
        <Switch key={path}>
          <Route path="/" component={Now} />
          <Route path="/fleet" component={Fleet} />
          <Route path="/timetable" component={Timetable} />
          <Route path="/audit" component={Audit} />
          <Route path="/changes/:kind/:name">{({ kind, name }) => <Change change={`${kind}/${name}`} />}</Route>
          <Route path="/clusters/:name">{({ name }) => <Cluster name={name} />}</Route>
          <Page title="Not found">
            <Empty title="There is no page at this address" />
          </Page>
        </Switch>
      </main>
      <Desk />
    </>
  );
}
