/* SPDX-License-Identifier: MIT */
/*
 * libontime-actor: supervised actors. Link with `pkg-config --cflags --libs ontime-actor`.
 *
 * The rules at the top of <ontime/base.h> hold here too; behaviors, like executors, are not
 * copied. A call that takes a struct ontime_actor may be made only by that actor's own callbacks,
 * on their thread, and gives -EINVAL anywhere else.
 */
#ifndef ONTIME_ACTOR_H
#define ONTIME_ACTOR_H

#include <ontime.h>
#include <ontime/actor/config.h>
#include <ontime/actor/events.h>
#include <ontime/actor/message.h>
#include <ontime/actor/path.h>
#include <ontime/actor/pause.h>
#include <ontime/actor/probe.h>
#include <ontime/actor/props.h>
#include <ontime/actor/self.h>
#include <ontime/actor/send.h>
#include <ontime/actor/system.h>

#endif
