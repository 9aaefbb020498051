import { InboxStore, UserClient, type Item } from 'belfry-client';
import 'belfry-client/react';
import { StrictMode, useState, useSyncExternalStore } from 'react';
import { createRoot } from 'react-dom/client';

const settings = new URLSearchParams(location.search);
const url = settings.get('url') ?? '';
const getToken = async () => settings.get('token') ?? '';
const store = new InboxStore(new UserClient({ url, token: getToken }), { query: null });

// @ts-expect-error The types are real: a deletion cannot be undone.
export const undelete = () => store.mark({ set: { deleted: false }, ids: [1] });

function App() {
  const { counts } = useSyncExternalStore(store.subscribe, () => store.state);
  const [opened, setOpened] = useState<Item>();
  return (
    <>
      <output>
        {counts?.unread} unread at {opened?.url ?? '/'}
      </output>
      <belfry-inbox
        url={url}
        token={getToken}
        strings={{ title: 'Updates' }}
        onbelfry-click={(event) => {
          event.preventDefault();
          setOpened(event.detail.item);
        }}
      />
    </>
  );
}

createRoot(document.getElementById('root')!).render(
  <StrictMode>
    <App />
  </StrictMode>,
);
