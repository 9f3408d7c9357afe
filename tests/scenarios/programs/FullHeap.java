/** Fills its heap, and goes on allocating. With "room" it first lets half go, and so gets on. */
public class FullHeap {
    static Object[] kept;
    static volatile Object garbage;

    public static void main(String[] arguments) {
        System.out.println("begun");
        int count = 0;
        try {
            for (;; count++) kept = new Object[] {kept, null, null, null};
        } catch (OutOfMemoryError full) {
            release(arguments.length > 0 ? count / 2 : 4000);
        }
        while (true) {
            try {
                garbage = new long[1000];
            } catch (OutOfMemoryError full) {
                release(1);
            }
        }
    }

    static void release(int count) {
        while (count-- > 0) kept = (Object[]) kept[0];
    }
}
