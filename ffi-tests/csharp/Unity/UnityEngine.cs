// Stand-ins for the two types that the manual's script takes from Unity.
namespace UnityEngine
{
    public class MonoBehaviour { }

    public class TextAsset
    {
        public byte[] bytes => System.Array.Empty<byte>();
    }
}
