import { dataFolderOf } from "../config/load.ts";
import { expireGrants } from "../gate/expiry.ts";
import { openStore, type Store } from "../store/store.ts";
import { wakeHosts } from "../store/wake.ts";

/** Works on a config's data folder, whether or not a host runs. `wake` tells the hosts that a row changed. */
export async function withStore<T>(
  configFile: string,
  work: (store: Store, wake: () => void) => Promise<T>,
): Promise<T> {
  const folder = dataFolderOf(configFile);
  const store = await openStore(folder);
  try {
    await expireGrants(store);
    return await work(store, () => wakeHosts(folder));
  } finally {
    await store.close();
  }
}
