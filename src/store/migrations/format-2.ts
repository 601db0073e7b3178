/** Format 2. */
export const AUDIENCE_TABLES = `
-- Null for a turn of format 1, and for one whose content was removed.
ALTER TABLE turns ADD COLUMN audience TEXT;
CREATE TABLE folder_notes (agent TEXT NOT NULL, note TEXT NOT NULL, PRIMARY KEY (agent, note)) STRICT;
-- Has a row until a host has sorted what format 1 left. That takes the config, which a migration lacks.
CREATE TABLE unsorted (format INTEGER NOT NULL) STRICT;
INSERT INTO unsorted SELECT 1 FROM turns LIMIT 1;`;
