// SPDX-License-Identifier: MIT OR GPL-2.0
/* /dev/ontime and the module. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "queue.h"

/* A long read or write lets the queue's other users in after this many records. */
#define RECORDS_PER_TURN 256

static_assert(sizeof(struct ontime_kq_entry) == 64);
static_assert(sizeof(struct ontime_kq_event) == 48);

unsigned int ontime_max_entries = 1 << 20;
module_param_named(max_entries, ontime_max_entries, uint, 0644);
MODULE_PARM_DESC(max_entries, "The most entries and held keys in one queue (default 1048576)");

static void settle(struct ontime_queue *queue)
{
	spin_lock_irq(&queue->lock);
	ontime_settle(queue);
	spin_unlock_irq(&queue->lock);
}

static void end_turn(struct ontime_queue *queue)
{
	settle(queue);
	mutex_unlock(&queue->mutex);
}

/*
 * This waits even under IOCB_NOWAIT, as for an inode's lock in any short call. EAGAIN would say
 * that the queue is empty, and would drive io_uring to a helper thread.
 */
static int begin_turn(struct ontime_queue *queue, struct ontime_call *call, bool first)
{
	if (!first)
		cond_resched();
	if ((!first && fatal_signal_pending(current)) || mutex_lock_killable(&queue->mutex))
		return -EINTR;
	if (first || call->clock != queue->clock)
		ontime_call_begin(queue, call);
	return 0;
}

static int write_turn(struct ontime_queue *queue, const struct ontime_call *call,
		      struct iov_iter *from, unsigned int *taken)
{
	unsigned int end = *taken + RECORDS_PER_TURN;
	struct ontime_kq_entry *records = queue->records;
	int err = 0;

	while (!err && iov_iter_count(from) && *taken < end) {
		size_t size = min(iov_iter_count(from), sizeof(queue->records));
		size_t copied = copy_from_iter(records, size, from);
		unsigned int before = *taken;

		err = ontime_submit(queue, call, records, copied / sizeof(*records), taken);
		iov_iter_revert(from, copied - (*taken - before) * sizeof(*records));
		if (!err && copied < size)
			err = -EFAULT;
	}
	return err;
}

static ssize_t ontime_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct ontime_queue *queue = iocb->ki_filp->private_data;
	struct ontime_call call;
	unsigned int taken = 0;
	int err = 0;

	if (iov_iter_count(from) % sizeof(struct ontime_kq_entry))
		return -EINVAL;
	while (!err && iov_iter_count(from)) {
		err = begin_turn(queue, &call, !taken);
		if (err)
			break;
		err = write_turn(queue, &call, from, &taken);
		end_turn(queue);
	}
	return taken ? (ssize_t)(taken * sizeof(struct ontime_kq_entry)) : err;
}

/* Returns the number of events, which may be 0. */
static int read_due(struct ontime_queue *queue, struct iov_iter *to)
{
	struct ontime_call call;
	int count = 0, ret;

	do {
		int end = count + RECORDS_PER_TURN;

		ret = begin_turn(queue, &call, !count);
		if (ret) {
			/* We may have had the wake-up that another reader needs. */
			wake_up_interruptible_poll(&queue->readers, EPOLLIN | EPOLLRDNORM);
			break;
		}
		do {
			ret = ontime_deliver(queue, &call, to);
			count += max(ret, 0);
		} while (ret == ONTIME_CHUNK && count < end);
		end_turn(queue);
	} while (ret == ONTIME_CHUNK);
	return count ?: ret;
}

static ssize_t ontime_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	bool waits = !(iocb->ki_flags & IOCB_NOWAIT) && !(iocb->ki_filp->f_flags & O_NONBLOCK);
	struct ontime_queue *queue = iocb->ki_filp->private_data;
	int ret;

	if (iov_iter_count(to) < sizeof(struct ontime_kq_event))
		return -EINVAL;
	while (!(ret = read_due(queue, to))) {
		if (!waits && !ontime_is_readable(queue))
			return -EAGAIN;
		if (wait_event_interruptible_exclusive(queue->readers,
						       !waits || ontime_is_readable(queue)))
			return -ERESTARTSYS;
	}
	return ret < 0 ? ret : (ssize_t)(ret * sizeof(struct ontime_kq_event));
}

static __poll_t ontime_poll(struct file *file, struct poll_table_struct *table)
{
	struct ontime_queue *queue = file->private_data;

	/* The waitqueue's lock orders this load against ontime_settle(), which always takes it. */
	poll_wait(file, &queue->readers, table);
	return EPOLLOUT | EPOLLWRNORM | (ontime_is_readable(queue) ? EPOLLIN | EPOLLRDNORM : 0);
}

union ioctl_arg {
	struct ontime_kq_info info;
	struct ontime_kq_stats stats;
	s32 clock;
	u64 key;
};

static int ioctl_locked(struct ontime_queue *queue, unsigned int command, union ioctl_arg *arg)
{
	switch (command) {
	case ONTIME_KQ_GET_INFO:
		arg->info = (struct ontime_kq_info){ .abi = ONTIME_KQ_ABI,
						     .entry_flags = ONTIME_ENTRY_FLAGS,
						     .entry_size = sizeof(struct ontime_kq_entry),
						     .event_size = sizeof(struct ontime_kq_event),
						     .max_entries = READ_ONCE(ontime_max_entries),
						     .clock = queue->clock,
						     .id = queue->id };
		return 0;
	case ONTIME_KQ_GET_STATS:
		ontime_get_stats(queue, &arg->stats);
		return 0;
	case ONTIME_KQ_SET_CLOCK:
		return ontime_set_clock(queue, arg->clock);
	case ONTIME_KQ_CANCEL:
	case ONTIME_KQ_FORGET:
		return ontime_cancel(queue, arg->key, command == ONTIME_KQ_FORGET);
	case ONTIME_KQ_CLEAR:
		ontime_clear(queue);
		return 0;
	default:
		return -ENOTTY;
	}
}

static long ontime_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct ontime_queue *queue = file->private_data;
	bool changes = _IOC_DIR(command) != _IOC_READ;
	void __user *user = (void __user *)address;
	size_t size = _IOC_SIZE(command);
	union ioctl_arg arg = {};
	int err;

	if (_IOC_TYPE(command) != ONTIME_KQ_IOC_MAGIC || size > sizeof(arg))
		return -ENOTTY;
	if (changes && !(file->f_mode & FMODE_WRITE))
		return -EBADF;
	if (command == ONTIME_KQ_CLEAR && address)
		return -EINVAL;
	if (changes && copy_from_user(&arg, user, size))
		return -EFAULT;

	if (mutex_lock_killable(&queue->mutex))
		return -EINTR;
	err = ioctl_locked(queue, command, &arg);
	if (changes)
		settle(queue);
	mutex_unlock(&queue->mutex);

	if (!err && !changes && copy_to_user(user, &arg, size))
		return -EFAULT;
	return err;
}

/* Without the mutex, so that a stuck reader cannot hold up whoever looks into why. */
static void ontime_show_fdinfo(struct seq_file *out, struct file *file)
{
	struct ontime_queue *queue = file->private_data;
	struct ontime_kq_stats stats;

	ontime_get_stats(queue, &stats);
	seq_printf(out, "ontime-id:\t%llu\n", queue->id);
	seq_printf(out, "ontime-clock:\t%d\n", READ_ONCE(queue->clock));
	seq_printf(out, "ontime-submitted:\t%llu\n", stats.submitted);
	seq_printf(out, "ontime-pending:\t%llu\n", stats.pending);
	seq_printf(out, "ontime-finished:\t%llu\n", stats.finished);
	seq_printf(out, "ontime-cancelled:\t%llu\n", stats.cancelled);
	seq_printf(out, "ontime-delivered:\t%llu\n", stats.delivered);
	seq_printf(out, "ontime-missed:\t%llu\n", stats.missed);
	seq_printf(out, "ontime-duplicates:\t%llu\n", stats.duplicates);
	seq_printf(out, "ontime-keys-held:\t%llu\n", stats.keys_held);
	seq_printf(out, "ontime-wakeups:\t%llu\n", stats.wakeups);
}

static int ontime_open(struct inode *inode, struct file *file)
{
	file->private_data = ontime_queue_new();
	if (!file->private_data)
		return -ENOMEM;
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);
}

static int ontime_release(struct inode *inode, struct file *file)
{
	ontime_queue_free(file->private_data);
	return 0;
}

static const struct file_operations ontime_fops = {
	.owner = THIS_MODULE,
	.open = ontime_open,
	.release = ontime_release,
	.read_iter = ontime_read_iter,
	.write_iter = ontime_write_iter,
	.poll = ontime_poll,
	.unlocked_ioctl = ontime_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.show_fdinfo = ontime_show_fdinfo,
};

static struct miscdevice ontime_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ontime",
	.fops = &ontime_fops,
	.mode = 0660,
};

static int __init ontime_init(void)
{
	int err = ontime_caches_create();

	if (err)
		return err;
	err = misc_register(&ontime_device);
	if (err)
		ontime_caches_destroy();
	return err;
}
module_init(ontime_init);

static void __exit ontime_exit(void)
{
	misc_deregister(&ontime_device);
	ontime_caches_destroy();
}
module_exit(ontime_exit);

MODULE_DESCRIPTION("A delay queue as a character device");
MODULE_LICENSE("Dual MIT/GPL");
