import { type ReactNode, useEffect, useId } from 'react';
import './page.css';

interface PageProps {
  /** The title of the browser's tab, which is also the default heading. */
  title: string;
  heading?: ReactNode;
  subtitle?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Page({ title, heading = title, subtitle, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Sluice`;
  }, [title]);
  return (
    <div className="stack">
      <header className="row space-between">
        <div className="page-title">
          <h1>{heading}</h1>
          {subtitle && <div className="row muted">{subtitle}</div>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

export function Section({ title, extra, children }: { title: ReactNode; extra?: ReactNode; children: ReactNode }) {
  const id = useId();
  return (
    <section className="stack tight" aria-labelledby={id}>
      <header className="section-title row space-between">
        <h2 id={id}>{title}</h2>
        {extra}
      </header>
      {children}
    </section>
  );
}
