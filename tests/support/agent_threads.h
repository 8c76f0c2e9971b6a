// What the agents that look at threads share. They answer in text, which the Java side prints.
#pragma once

#include "agent.h"

typedef struct {
    char bytes[4096];
} Text;

#define APPEND(text, ...) \
    snprintf((text).bytes + strlen((text).bytes), sizeof(text).bytes - strlen((text).bytes), __VA_ARGS__)

static inline const char *name_of_thread(jthread thread) {
    jvmtiThreadInfo info;
    if (thread == NULL) return "none";
    MUST(GetThreadInfo, thread, &info);
    return info.name;
}

static inline const char *name_of_method(jmethodID method) {
    char *name;
    MUST(GetMethodName, method, &name, NULL, NULL);
    return name;
}

// The tests' monitors are strings.
static inline const char *name_of_monitor(JNIEnv *jni, jobject monitor) {
    if (monitor == NULL) return "none";
    if (!(*jni)->IsInstanceOf(jni, monitor, (*jni)->FindClass(jni, "java/lang/String"))) return "other";
    return (*jni)->GetStringUTFChars(jni, monitor, NULL);
}

static inline jint state_of(jthread thread) {
    jint state;
    MUST(GetThreadState, thread, &state);
    return state;
}

static inline void append_frames(Text *text, jvmtiFrameInfo *frames, int count) {
    for (int depth = 0; depth < count; depth++) {
        APPEND(*text, " %s%s", name_of_method(frames[depth].method), frames[depth].location < 0 ? "*" : "");
    }
}

static inline jstring stack_of(JNIEnv *jni, jthread thread, jint start, jint most) {
    jvmtiFrameInfo frames[64];
    jint count;
    Text text = {0};
    jvmtiError error = TRY(GetStackTrace, thread, start, most, frames, &count);
    if (error != JVMTI_ERROR_NONE) APPEND(text, " error %d", error);
    else append_frames(&text, frames, count);
    return (*jni)->NewStringUTF(jni, text.bytes);
}

static inline jstring monitors_of(JNIEnv *jni, jthread thread) {
    jvmtiMonitorStackDepthInfo *owned;
    jobject *plain, contended;
    jint count, plain_count;
    Text text = {0};
    MUST(GetOwnedMonitorStackDepthInfo, thread, &count, &owned);
    MUST(GetOwnedMonitorInfo, thread, &plain_count, &plain);
    MUST(GetCurrentContendedMonitor, thread, &contended);
    APPEND(text, "wants %s, owns %d:", name_of_monitor(jni, contended), plain_count);
    for (int i = 0; i < count; i++) APPEND(text, " %s@%d", name_of_monitor(jni, owned[i].monitor), owned[i].stack_depth);
    return (*jni)->NewStringUTF(jni, text.bytes);
}
