#include "agent_threads.h"
#include <pthread.h>
#include <semaphore.h>

#define NATIVE(result, name, ...) JNIEXPORT result Java_ThreadInspection_##name(JNIEnv *jni, jclass class, ##__VA_ARGS__)

static JavaVM *java_vm;
static sem_t agent_runs, agent_may_end;

static void tell(const char *what, jthread thread) {
    void *stored;
    if (strncmp(name_of_thread(thread), "event", 5) != 0) return;
    MUST(GetThreadLocalStorage, NULL, &stored);
    SAY("%s of %s, state %d, storage %ld", what, name_of_thread(thread), state_of(thread), (long) stored);
}

static void on_start(jvmtiEnv *env, JNIEnv *jni, jthread thread) { tell("start", thread); }

static void on_end(jvmtiEnv *env, JNIEnv *jni, jthread thread) { tell("end", thread); }

JNIEXPORT jint Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    java_vm = vm;
    sem_init(&agent_runs, 0, 0);
    sem_init(&agent_may_end, 0, 0);
    start_agent(vm, (jvmtiCapabilities) {.can_get_thread_cpu_time = 1, .can_get_current_thread_cpu_time = 1},
                (jvmtiEventCallbacks) {.ThreadStart = on_start, .ThreadEnd = on_end});
    return JNI_OK;
}

NATIVE(jint, state, jthread thread) {
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_THREAD_START, NULL);
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_THREAD_END, NULL);
    return state_of(thread);
}

static const char *name_of_group(jthreadGroup group) {
    jvmtiThreadGroupInfo info;
    if (group == NULL) return "none";
    MUST(GetThreadGroupInfo, group, &info);
    return info.name;
}

NATIVE(jstring, info, jthread thread) {
    jvmtiThreadInfo info;
    Text text = {0};
    MUST(GetThreadInfo, thread, &info);
    APPEND(text, "[%s, priority %d, daemon %d, in %s, loader %d]", info.name, info.priority, info.is_daemon,
           name_of_group(info.thread_group), info.context_class_loader != NULL);
    return (*jni)->NewStringUTF(jni, text.bytes);
}

NATIVE(jstring, group, jthreadGroup group) {
    jvmtiThreadGroupInfo info;
    jint thread_count, group_count;
    jobject *threads, *groups;
    Text text = {0};
    MUST(GetThreadGroupInfo, group, &info);
    MUST(GetThreadGroupChildren, group, &thread_count, &threads, &group_count, &groups);
    APPEND(text, "%s in %s, up to %d, has", info.name, name_of_group(info.parent), info.max_priority);
    for (int i = 0; i < thread_count; i++) APPEND(text, " thread %s", name_of_thread(threads[i]));
    for (int i = 0; i < group_count; i++) APPEND(text, " group %s", name_of_group(groups[i]));
    MUST(GetTopThreadGroups, &group_count, &groups);
    APPEND(text, ", below %d %s", group_count, name_of_group(groups[0]));
    return (*jni)->NewStringUTF(jni, text.bytes);
}

NATIVE(jstring, stack, jthread thread, jint start, jint most) { return stack_of(jni, thread, start, most); }

NATIVE(jstring, stacksAtOnce, jobjectArray array) {
    jthread threads[3];
    jvmtiStackInfo *stacks;
    jint count;
    Text text = {0};
    for (int i = 0; i < 3; i++) threads[i] = (*jni)->GetObjectArrayElement(jni, array, i);
    MUST(GetThreadListStackTraces, 3, threads, 2, &stacks);
    for (int i = 0; i < 3; i++) {
        APPEND(text, "%s %x", name_of_thread(stacks[i].thread), stacks[i].state);
        append_frames(&text, stacks[i].frame_buffer, stacks[i].frame_count);
        APPEND(text, "; ");
    }
    MUST(Deallocate, (unsigned char *) stacks);
    MUST(GetAllStackTraces, 3, &stacks, &count);
    for (int i = 0; i < count; i++) {
        if ((*jni)->IsSameObject(jni, stacks[i].thread, threads[0])) append_frames(&text, stacks[i].frame_buffer, stacks[i].frame_count);
    }
    return (*jni)->NewStringUTF(jni, text.bytes);
}

NATIVE(jboolean, isListed, jthread thread) {
    jthread *all;
    jint count;
    MUST(GetAllThreads, &count, &all);
    while (count > 0 && !(*jni)->IsSameObject(jni, all[count - 1], thread)) count--;
    return count > 0;
}

NATIVE(jint, store, jthread thread, jlong value) { return TRY(SetThreadLocalStorage, thread, (void *) value); }

NATIVE(jlong, stored, jthread thread) {
    void *value;
    MUST(GetThreadLocalStorage, thread, &value);
    return (jlong) value;
}

static void run_agent(jvmtiEnv *env, JNIEnv *jni, void *argument) {
    jthread self;
    jint frames;
    MUST(GetCurrentThread, &self);
    MUST(GetFrameCount, NULL, &frames);
    SAY("%s runs with %s and %d frames", name_of_thread(self), (char *) argument, frames);
    sem_post(&agent_runs);
    sem_wait(&agent_may_end);
}

NATIVE(jint, runAgent, jthread thread, jint priority) {
    jvmtiError error = TRY(RunAgentThread, thread, run_agent, "its argument", priority);
    if (error == JVMTI_ERROR_NONE) sem_wait(&agent_runs);
    return error;
}

NATIVE(void, releaseAgent) { sem_post(&agent_may_end); }

static void *visit(void *unused) {
    JavaVMAttachArgs arguments = {JNI_VERSION_1_2, "event: visitor", NULL};
    void *jni;
    jint state;
    SHOW(GetThreadState, NULL, &state);
    (*java_vm)->AttachCurrentThread(java_vm, &jni, &arguments);
    (*java_vm)->DetachCurrentThread(java_vm);
    return NULL;
}

NATIVE(void, attachAndDetach) {
    pthread_t visitor;
    pthread_create(&visitor, NULL, visit, NULL);
    pthread_join(visitor, NULL);
}

NATIVE(void, timersAndErrors, jthread unstarted) {
    jvmtiTimerInfo timer;
    jvmtiThreadGroupInfo group;
    jlong first, second, location;
    jint count;
    jmethodID method;
    MUST(GetCurrentThreadCpuTime, &first);
    MUST(GetThreadCpuTime, NULL, &second);
    MUST(GetThreadCpuTimerInfo, &timer);
    SAY("processor time: %d, kind %d", 0 < first && first <= second, timer.kind);
    MUST(GetTime, &first);
    MUST(GetTime, &second);
    MUST(GetTimerInfo, &timer);
    MUST(GetAvailableProcessors, &count);
    SAY("time: %d, kind %d, processors %d", first <= second, timer.kind, count > 0);
    SHOW(GetThreadCpuTime, unstarted, &first);
    SHOW(GetThreadState, class, &count);
    SHOW(GetThreadState, NULL, NULL);
    SHOW(GetFrameCount, unstarted, &count);
    SHOW(GetFrameLocation, NULL, -1, &method, &location);
    SHOW(GetFrameLocation, NULL, 2, &method, &location);
    SHOW(GetThreadGroupInfo, NULL, &group);
    SHOW(SuspendThread, NULL);
}
