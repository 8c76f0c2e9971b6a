#include "agent_threads.h"

#define NATIVE(result, name, ...) \
    JNIEXPORT result Java_VirtualThreadInspection_##name(JNIEnv *jni, jclass class, ##__VA_ARGS__)

static Text events;
static jvmtiExtensionFunction get_carrier, get_carried;

// It counts a thread's events in its storage, which must therefore follow it.
static void note(const char *what, jthread thread) {
    void *count;
    if (strncmp(name_of_thread(thread), "event", 5) != 0) return;
    MUST(GetThreadLocalStorage, NULL, &count);
    MUST(SetThreadLocalStorage, NULL, (char *) count + 1);
    APPEND(events, " %ld:%s", (long) count, what);
}

#define NOTING(what) \
    static void on_##what(jvmtiEnv *env, JNIEnv *jni, jthread thread) { note(#what, thread); }
NOTING(start) NOTING(end) NOTING(mount) NOTING(unmount) NOTING(contended) NOTING(entered) NOTING(wait) NOTING(waited)

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_get_owned_monitor_info = 1, .can_get_owned_monitor_stack_depth_info = 1,
        .can_get_current_contended_monitor = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {.VirtualThreadStart = on_start, .VirtualThreadEnd = on_end,
        .MonitorContendedEnter = (void *) on_contended, .MonitorContendedEntered = (void *) on_entered,
        .MonitorWait = (void *) on_wait, .MonitorWaited = (void *) on_waited});
}

NATIVE(void, begin) {
    jvmtiExtensionFunctionInfo *functions;
    jvmtiExtensionEventInfo *extensions;
    jint count;
    jvmtiCapabilities capabilities = {.can_support_virtual_threads = 1, .can_suspend = 1, .can_signal_thread = 1,
        .can_generate_monitor_events = 1};
    MUST(AddCapabilities, &capabilities);
    MUST(GetExtensionFunctions, &count, &functions);
    for (int i = 0; i < count; i++) {
        if (strstr(functions[i].id, ".GetCarrierThread")) get_carrier = functions[i].func;
        if (strstr(functions[i].id, ".GetVirtualThread")) get_carried = functions[i].func;
    }
    MUST(GetExtensionEvents, &count, &extensions);
    for (int i = 0; i < count; i++) {
        if (!strstr(extensions[i].id, ".VirtualThread")) continue;
        void *callback = strstr(extensions[i].id, "Unmount") ? on_unmount : on_mount;
        MUST(SetExtensionEventCallback, extensions[i].extension_event_index, callback);
        MUST(SetEventNotificationMode, JVMTI_ENABLE, extensions[i].extension_event_index, NULL);
    }
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VIRTUAL_THREAD_START, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VIRTUAL_THREAD_END, NULL);
    for (int event = JVMTI_EVENT_MONITOR_WAIT; event <= JVMTI_EVENT_MONITOR_CONTENDED_ENTERED; event++) {
        MUST(SetEventNotificationMode, JVMTI_ENABLE, event, NULL);
    }
}

NATIVE(jint, state, jthread thread) { return state_of(thread); }

NATIVE(jstring, info, jthread thread) {
    jvmtiThreadInfo info;
    jvmtiThreadGroupInfo group = {.name = "none"};
    Text text = {0};
    MUST(GetThreadInfo, thread, &info);
    if (info.thread_group != NULL) MUST(GetThreadGroupInfo, info.thread_group, &group);
    APPEND(text, "[%s, priority %d, daemon %d, in %s]", info.name, info.priority, info.is_daemon, group.name);
    return (*jni)->NewStringUTF(jni, text.bytes);
}

NATIVE(jstring, stack, jthread thread) { return stack_of(jni, thread, 0, 64); }

NATIVE(jstring, monitors, jthread thread) { return monitors_of(jni, thread); }

NATIVE(jthread, carrier, jthread thread) {
    must_succeed("GetCarrierThread", get_carrier(jvmti, thread, &thread));
    return thread;
}

NATIVE(jthread, carried, jthread thread) {
    must_succeed("GetVirtualThread", get_carried(jvmti, thread, &thread));
    return thread;
}

NATIVE(jint, suspend, jthread thread, jboolean suspends) {
    return suspends ? TRY(SuspendThread, thread) : TRY(ResumeThread, thread);
}

NATIVE(jint, suspendAllBut, jthread thread, jboolean suspends) {
    jint count = thread != NULL;
    return suspends ? TRY(SuspendAllVirtualThreads, count, &thread) : TRY(ResumeAllVirtualThreads, count, &thread);
}

NATIVE(jint, stop, jthread thread, jobject exception) { return TRY(StopThread, thread, exception); }

NATIVE(jint, interrupt, jthread thread) { return TRY(InterruptThread, thread); }

NATIVE(jstring, events) {
    jstring text = (*jni)->NewStringUTF(jni, events.bytes);
    events.bytes[0] = 0;
    return text;
}
