#include "agent_threads.h"

#define NATIVE(result, name, ...) JNIEXPORT result Java_MonitorInspection_##name(JNIEnv *jni, jclass class, ##__VA_ARGS__)

// One thread at a time is listened to.
static Text events;

static void note(JNIEnv *jni, const char *what, jobject monitor, long detail) {
    const char *name = name_of_monitor(jni, monitor);
    if (strcmp(name, "other") != 0) APPEND(events, " %s(%s, %ld)", what, name, detail);
}

static void on_contended(jvmtiEnv *env, JNIEnv *jni, jthread thread, jobject it) { note(jni, "contended", it, state_of(thread) & 0xfff); }

static void on_entered(jvmtiEnv *env, JNIEnv *jni, jthread thread, jobject it) { note(jni, "entered", it, 0); }

static void on_wait(jvmtiEnv *env, JNIEnv *jni, jthread thread, jobject it, jlong timeout) { note(jni, "wait", it, timeout); }

static void on_waited(jvmtiEnv *env, JNIEnv *jni, jthread thread, jobject it, jboolean timed_out) { note(jni, "waited", it, timed_out); }

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_get_owned_monitor_info = 1, .can_get_owned_monitor_stack_depth_info = 1,
        .can_get_current_contended_monitor = 1, .can_get_monitor_info = 1, .can_generate_monitor_events = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {.MonitorContendedEnter = on_contended,
        .MonitorContendedEntered = on_entered, .MonitorWait = on_wait, .MonitorWaited = on_waited});
}

NATIVE(jstring, monitors, jthread thread) { return monitors_of(jni, thread); }

NATIVE(jstring, usage, jobject monitor) {
    jvmtiMonitorUsage usage;
    Text text = {0};
    MUST(GetObjectMonitorUsage, monitor, &usage);
    APPEND(text, "owner %s", name_of_thread(usage.owner));
    for (int i = 0; i < usage.waiter_count; i++) APPEND(text, ", wanted by %s", name_of_thread(usage.waiters[i]));
    for (int i = 0; i < usage.notify_waiter_count; i++) APPEND(text, ", awaited by %s", name_of_thread(usage.notify_waiters[i]));
    APPEND(text, ", %d entries", usage.entry_count);
    return (*jni)->NewStringUTF(jni, text.bytes);
}

NATIVE(void, whileEntered, jobject monitor, jobject body) {
    (*jni)->MonitorEnter(jni, monitor);
    (*jni)->CallVoidMethod(jni, body, (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, body), "run", "()V"));
    (*jni)->MonitorExit(jni, monitor);
}

NATIVE(void, listenTo, jthread thread) {
    for (int event = JVMTI_EVENT_MONITOR_WAIT; event <= JVMTI_EVENT_MONITOR_CONTENDED_ENTERED; event++) {
        MUST(SetEventNotificationMode, JVMTI_ENABLE, event, thread);
    }
}

NATIVE(jstring, events) {
    jstring text = (*jni)->NewStringUTF(jni, events.bytes);
    events.bytes[0] = 0;
    return text;
}
