// Teaches React 19's JSX about <belfry-inbox>.

import type { DetailedHTMLProps, HTMLAttributes } from 'react';

import type { BelfryEvents, BelfryInbox } from './element.js';

export * from './element.js';

type Handlers = {
  [Name in keyof BelfryEvents as `on${Name}`]?: (event: BelfryEvents[Name]) => void;
};

interface Props extends Handlers, Partial<Pick<BelfryInbox, 'token' | 'strings' | 'open'>> {
  url?: string;
  inline?: boolean;
  tags?: string;
  theme?: 'light' | 'dark';
  device?: string;
  'page-size'?: number;
}

declare module 'react' {
  namespace JSX {
    interface IntrinsicElements {
      'belfry-inbox': DetailedHTMLProps<HTMLAttributes<BelfryInbox>, BelfryInbox> & Props;
    }
  }
}
