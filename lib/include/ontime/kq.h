/* SPDX-License-Identifier: MIT */
/*
 * A kernel queue (kq) of timers, which needs the module ontime.ko. <linux/ontime.h> has its
 * structs.
 *
 * A queue is a file descriptor and nothing more. So it can be polled, it works in a forked child
 * and wherever else it is passed, and it lasts until the last copy is closed with close().
 */
#ifndef ONTIME_KQ_H
#define ONTIME_KQ_H

#include <linux/ontime.h>
#include <time.h>

#include <ontime/base.h>

struct io_uring_sqe;

/**
 * ontime_kq_open() - Make a queue.
 * @clock: CLOCK_MONOTONIC, CLOCK_BOOTTIME or CLOCK_REALTIME, as for timerfd_create().
 *
 * Return: Its descriptor, which is close-on-exec; -ENODEV if the module is not loaded; -EACCES
 * without the right to /dev/ontime; -EINVAL; or another error of open().
 */
ONTIME_API int ontime_kq_open(int clock);

/**
 * ontime_kq_add() - Add an entry.
 * @kq: The queue.
 * @entry: The entry.
 *
 * Return: 0; -EEXIST if its key is held; -ENOSPC if the queue is full; -ENOMEM or -EINVAL.
 */
ONTIME_API int ontime_kq_add(int kq, const struct ontime_kq_entry *entry);

/**
 * ontime_kq_add_batch() - Add entries in one system call, up to the first that is refused.
 * @kq: The queue.
 * @entries: The entries.
 * @n: How many. At most 16 Mi are taken in one call.
 *
 * Return: How many were taken, skipped duplicates among them. If the first is refused, as
 * ontime_kq_add().
 */
ONTIME_API int ontime_kq_add_batch(int kq, const struct ontime_kq_entry *entries, size_t n);

/**
 * ontime_kq_read() - Take the entries that are due, in order of deadline.
 * @kq: The queue.
 * @events: Receives them.
 * @n: The most to take, at least 1. Workers that share a queue should each take few.
 * @timeout: How long to wait for the first at most, whether or not @kq has O_NONBLOCK.
 *
 * Return: How many it took; -ETIMEDOUT; -EINTR if a signal handler ended the wait, which SA_RESTART
 * prevents only for ONTIME_NEVER; or -EINVAL.
 */
ONTIME_API int ontime_kq_read(int kq, struct ontime_kq_event *events, size_t n, int64_t timeout);

/**
 * ontime_kq_cancel_key() - Remove the entry that has a key, even if it is due.
 * @kq: The queue.
 * @key: The key, which is not 0.
 *
 * Return: 0, or -ENOENT if no entry has it, as when it has been read.
 */
ONTIME_API int ontime_kq_cancel_key(int kq, uint64_t key);

/**
 * ontime_kq_forget_key() - Remove a key's entry, if any, and free the key now, whatever its hold.
 * @kq: The queue.
 * @key: The key, which is not 0.
 *
 * Return: 0, or -ENOENT if it is not held.
 */
ONTIME_API int ontime_kq_forget_key(int kq, uint64_t key);

/**
 * ontime_kq_clear() - Remove every entry and every key.
 * @kq: The queue.
 *
 * Return: 0, or an error if @kq is no queue.
 */
ONTIME_API int ontime_kq_clear(int kq);

/**
 * ontime_kq_get_info() - Read the module's version and limits, and a queue's clock.
 * @kq: The queue.
 * @info: Receives them.
 *
 * Return: 0, or an error if @kq is no queue.
 */
ONTIME_API int ontime_kq_get_info(int kq, struct ontime_kq_info *info);

/**
 * ontime_kq_get_stats() - Read a queue's statistics.
 * @kq: The queue.
 * @stats: Receives them.
 *
 * Return: 0, or an error if @kq is no queue.
 */
ONTIME_API int ontime_kq_get_stats(int kq, struct ontime_kq_stats *stats);

/**
 * ontime_kq_prep_add() - Prepare ontime_kq_add_batch() as a request on your io_uring.
 * @sqe: From io_uring_get_sqe(). Set its user_data afterwards.
 * @kq: The queue.
 * @entries: The entries, which must last until the completion.
 * @n: How many.
 */
ONTIME_API void ontime_kq_prep_add(struct io_uring_sqe *sqe, int kq,
				   const struct ontime_kq_entry *entries, size_t n);

/**
 * ontime_kq_prep_read() - Prepare a read that completes once an entry is due.
 * @sqe: From io_uring_get_sqe(). Set its user_data afterwards.
 * @kq: The queue, which should not have O_NONBLOCK.
 * @events: Receives them, and must last until the completion.
 * @n: The most to take.
 *
 * Keep one such read waiting on a queue. The kernel starts helper threads for reads that compete.
 */
ONTIME_API void ontime_kq_prep_read(struct io_uring_sqe *sqe, int kq,
				    struct ontime_kq_event *events, size_t n);

/**
 * ontime_kq_add_result() - Interpret the completion of ontime_kq_prep_add().
 * @res: Its res, which counts bytes.
 *
 * Return: As ontime_kq_add_batch().
 */
ONTIME_API int ontime_kq_add_result(int res);

/**
 * ontime_kq_read_result() - Interpret the completion of ontime_kq_prep_read().
 * @res: Its res, which counts bytes.
 *
 * Return: How many events there are, or the error.
 */
ONTIME_API int ontime_kq_read_result(int res);

#endif
