#include <jni.h>
#include <signal.h>
#include <stdio.h>
#include <xmmintrin.h>

/* Rounding towards zero, with tiny numbers flushed and every trap on. */
#define HOST_MODE 0xe040

static int blocks_faults(void) {
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    return sigismember(&mask, SIGSEGV);
}

int main(void) {
    JavaVMOption option = {.optionString = "-Dgreeting=hello"};
    JavaVMInitArgs arguments = {.version = JNI_VERSION_1_8, .nOptions = 1, .options = &option};
    JavaVM *vm;
    JNIEnv *env;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    _mm_setcsr(HOST_MODE);
    if (JNI_CreateJavaVM(&vm, (void **)&env, &arguments) != JNI_OK) {
        return 1;
    }
    jclass system = (*env)->FindClass(env, "java/lang/System");
    jmethodID get = (*env)->GetStaticMethodID(env, system, "getProperty", "(Ljava/lang/String;)Ljava/lang/String;");
    const char *keys[] = {"greeting", "java.vm.vendor"};
    for (int i = 0; i < 2; i++) {
        jstring value = (*env)->CallStaticObjectMethod(env, system, get, (*env)->NewStringUTF(env, keys[i]));
        puts((*env)->GetStringUTFChars(env, value, NULL));
    }
    printf("attached: faults blocked %d\n", blocks_faults());
    (*vm)->DetachCurrentThread(vm);
    printf("detached: faults blocked %d, mode kept %d\n", blocks_faults(), _mm_getcsr() == HOST_MODE);
    return (*vm)->DestroyJavaVM(vm);
}
