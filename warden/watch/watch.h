/* What the warden observes: network calls in every turn, file calls in turns that mount a share. */
#pragma once
#include "../enforce/warden.h"

#include <linux/seccomp.h>

/* An answer to a call is its result, a negated errno, or one of these. */
enum { CONTINUE = -5000, ANSWERED = -5001 };
enum { FCHMODAT2 = 452 }; /* older headers lack it */

/* alarm.c */
extern volatile sig_atomic_t alarm_pending;
void alarm_prepare(void);
void set_alarm(long microseconds);
void hold_alarm(bool held);
void close_socket(int fd);

/* sightings.c: src/sandbox/sightings.ts lists the same kinds. */
enum sighting {
  SAW_READ,
  SAW_LOOK,
  SAW_ABSENCE,
  SAW_LOCK,
  SAW_PIPE,
  SAW_HELD_OPEN,
  SAW_WRITE,
  SAW_REMOVAL,
  SAW_SHARED_SOCKET,
  SAW_LISTEN,
  SAW_DIAL,
  SAW_TOO_MUCH,
};
uint64_t hash(uint64_t seed, const void *data, size_t length);
void sighted(enum sighting kind, const char *subject, const char *other, bool refused);
void flush_sightings(bool all);
void answer_call(int notify, uint64_t id, long result);

/* walk.c: where a path leads. */
struct place {
  int parent, fd; /* `fd` is -1 when the name does not exist, `parent` when no name led here */
  char name[NAME_MAX + 1];
  struct statx status;
  uint64_t key, parent_key; /* 0 outside the watched shares */
  bool must_be_folder;
};
#define NOWHERE ((struct place){.parent = -1, .fd = -1})
extern int own_fds;
void walk_prepare(void);
void confirm_share(const char *target, struct reader *message);
void watch_mounts_under(const char *target);
uint64_t key_of(const struct statx *status);
uint64_t listed_key(const struct statx *on_device, uint64_t inode);
int inspect(int directory, const char *name, struct statx *status);
bool is_on_proc(const struct statx *status);
int arrive(struct place *place, int fd);
void leave(struct place *place);
int walk(pid_t tid, int directory, const char *path, bool follow, struct place *place);
ssize_t link_text(pid_t tid, const struct place *place, char text[PATH_MAX]);
const char *fd_name(int fd);
const char *fd_path(int fd);
const char *path_of(const struct place *place);

/* ledger.c: who wrote what. Those that return an int return 0 or a negated errno. */
extern bool watching, denying;
void ledger_open(struct reader *message);
void ledger_add_share(struct reader *message, bool writable);
bool nothing_to_find(void);
int prepare_change(void);
void ledger_begin(bool changes);
void ledger_lock(void);
void ledger_end(void);
uint64_t ledger_version(void);
bool ledger_unchanged(uint64_t version);
bool may_have_marks(uint64_t key);
bool may_be_marked_inode(uint64_t inode);
int judge(const struct place *place, enum sighting kind);
bool is_made_by_another(const struct place *place);
void judge_listing(const struct place *folder);
int judge_meeting(const struct place *place, enum sighting kind, bool exclusive);
void note_reader(const struct place *place);
int check_readers(const struct place *place);
void note_watcher(const struct place *folder);
void check_watchers(uint64_t folder_key, const struct place *place);
/* TAKE_OVER: the file now has a name that was another file's. */
enum change { CREATE, CHANGE, REPLACE, ATTRIBUTE, TAKE_OVER };
bool is_made_here(const struct place *place);
void mark(const struct place *place, enum change change);
void mark_inode(const struct place *place);
void mark_removal(const struct place *place, bool unlinked);
bool has_author(const struct place *place);
bool is_only_author(const struct place *place);
bool took_free_name(const struct place *place);
bool was_verified(const struct place *place, const unsigned char *digest);
void note_verified(const struct place *place, const unsigned char *digest);
void forget_authors(const struct place *place);

/* verify.c, sha256.c */
enum { SHA256_BYTES = 32 };
void verify_entry(struct reader *message);
bool sha256_of(int fd, uint64_t size, unsigned char digest[SHA256_BYTES]);

/* listing.c */
long list_folder(const struct place *folder, int number, char *entries, size_t size);
int find_listed(pid_t tid, int directory, const char *name, uint64_t version, uint64_t *key);
void forget_listings(void);

/* cores.c */
extern bool pinned;
bool cores_hear(const struct seccomp_notif *request);
void cores_share(void);
void cores_release(void);

/* opening.c */
long open_for(int notify, const struct seccomp_notif *request, struct place *place, int flags, mode_t mode);
bool open_unmarked(int notify, const struct seccomp_notif *request, int directory, const char *name,
                   int flags, long *result);
bool retry_pipes(int notify);
void adopt_umask(pid_t tid);
int created(struct place *place);

/* calls.c */
size_t file_calls(int *numbers);
bool is_innocent(const struct seccomp_data *call);
long file_call(int notify, const struct seccomp_notif *request);
int open_program(pid_t tid, int directory, const char *path);
bool may_run_mapped(pid_t pid);

/* network.c */
bool is_network_call(int number);
long network_call(const struct seccomp_notif *request);
